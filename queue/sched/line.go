package sched

// line is jobs in an order, linked through the jobs themselves: a long queue has a line for nearly every name.
// A job is in one line at most. The zero value is empty.
type line struct{ first, last *job }

func (l *line) push(j *job) { l.insertAfter(l.last, j) }

// insertAfter puts a job first if the one ahead is nil.
func (l *line) insertAfter(ahead, j *job) {
	if j.ahead = ahead; ahead == nil {
		j.behind, l.first = l.first, j
	} else {
		j.behind, ahead.behind = ahead.behind, j
	}
	if j.behind == nil {
		l.last = j
	} else {
		j.behind.ahead = j
	}
}

func (l *line) remove(j *job) {
	if j.ahead != nil {
		j.ahead.behind = j.behind
	} else if l.first == j {
		l.first = j.behind
	}
	if j.behind != nil {
		j.behind.ahead = j.ahead
	} else if l.last == j {
		l.last = j.ahead
	}
	j.ahead, j.behind = nil, nil
}

func (l line) all(yield func(*job) bool) {
	for j := l.first; j != nil && yield(j); {
		j = j.behind
	}
}
