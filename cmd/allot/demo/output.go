package demo

import (
	"bytes"
	"fmt"
	"math"
	"time"

	"allot/agent/protocol"
	"allot/cluster"
	"allot/cluster/logsearch"
)

const (
	outputLines = 200
	lineEvery   = 2 * time.Second
)

// output is what a run has printed by now. It only ever grows at its end.
func (r *run) output(now time.Time) []byte {
	text := []byte("This output is simulated: the demo runs no script.\n")
	ends, cause, code := r.end()
	every := max(lineEvery, r.needs/outputLines).Truncate(time.Second)
	for step := 1; !r.started.Add(time.Duration(step) * every).After(cluster.Earlier(now, ends)); step++ {
		loss := 0.2 + 2.5/math.Sqrt(float64(step))*(1+0.05*r.dice.with(int64(step)).swing())
		text = fmt.Appendf(text, "\x1b[32msimulated step %4d\x1b[0m  loss %.4f  elapsed %s\n", step, loss, time.Duration(step)*every)
	}
	switch {
	case now.Before(ends):
		return text
	case cause != cluster.EndExited:
		return append(text, "Stopped.\n"...)
	case code != 0:
		return fmt.Appendf(text, "\x1b[31mA simulated error ended the script with code %d.\x1b[0m\n", code)
	}
	return append(text, "Done.\n"...)
}

func (m *machine) read(request protocol.LogRequest, now time.Time) *protocol.LogReply {
	r := m.outputs[request.Path]
	if r == nil || request.Within != "" {
		return &protocol.LogReply{ID: request.ID, Fault: protocol.LogMissing, Message: "a simulated job has no folder, and writes to its standard output alone"}
	}
	text := r.output(now)
	size, from := int64(len(text)), request.Offset
	if request.Search != nil {
		found, err := logsearch.Run(bytes.NewReader(text), size, *request.Search, func() bool { return false })
		if err != nil {
			return &protocol.LogReply{ID: request.ID, Fault: protocol.LogInvalid, Message: err.Error()}
		}
		return &protocol.LogReply{ID: request.ID, Found: &found}
	}
	if from < 0 {
		from = max(0, size+from)
	}
	from = min(from, size)
	return &protocol.LogReply{ID: request.ID, Data: text[from:min(size, from+int64(request.Limit))], Offset: from, Size: size}
}
