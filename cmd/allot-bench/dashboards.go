package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/gorilla/websocket"
)

const slowestUpdate = 250 * time.Millisecond

func (b *bench) dashboards(ctx context.Context) error {
	return b.atBothScales(func(at scale) (figures []figure, _ error) {
		err := b.withCampus(ctx, at, func(ctx context.Context, c *campus) error {
			delays, err := c.timeChanges(ctx, b.changes)
			if err != nil {
				return err
			}
			memory, err := c.peakMemory()
			figures = []figure{
				{measure: number(at.nodes) + " simulated agents enrol and connect", value: inSeconds(c.joining)},
				{fmt.Sprintf("A change reaches %s dashboards, p99", number(at.people)), inSeconds(percentile(delays, 99)), slowestUpdate.Seconds()},
				{measure: "The server's peak memory over both", value: quantity{memory, bytesUnit}},
			}
			return err
		})
		return figures, err
	})
}

// sighting is a dashboard's first word of a new count of waiting jobs, or else its failure.
type sighting struct {
	waiting int
	at      time.Time
	err     error
}

// timeChanges has every person open their home page. It returns the times from just before a job is submitted until each page counts it.
func (c *campus) timeChanges(ctx context.Context, changes int) (delays []time.Duration, _ error) {
	ctx, closePages := context.WithTimeout(ctx, patience)
	defer closePages()
	sightings := make(chan sighting, (changes+2)*len(c.people)) // no page is kept waiting
	err := inParallel(ctx, len(c.people), clients, func(i int) error {
		browser, err := c.signIn(ctx, c.tokens[i])
		if err != nil {
			return err
		}
		socket, err := dialSocket(ctx, c.url+"/", browser)
		if err == nil {
			go watch(socket, sightings)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	var began time.Time
	for waiting := 0; ; waiting++ {
		for range c.people {
			switch seen := <-sightings; {
			case seen.err != nil:
				return nil, fmt.Errorf("a dashboard closed: %w", seen.err)
			case seen.waiting != waiting:
				return nil, fmt.Errorf("%d jobs wait, and a dashboard says %d", waiting, seen.waiting)
			case waiting > 0:
				delays = append(delays, seen.at.Sub(began))
			}
		}
		// The next change comes while the server may still be busy with this one.
		if err := pause(ctx, rand.N(time.Second)); err != nil || waiting == changes {
			return delays, err
		}
		began = time.Now()
		if _, err := c.submitWaiting(ctx, waiting); err != nil {
			return nil, err
		}
	}
}

var waitingPattern = regexp.MustCompile(`^</span>\s*<span class="stat-value">([\d,]+)<`)

func watch(socket *websocket.Conn, sightings chan<- sighting) {
	for shown := -1; ; {
		var update struct{ Parts []string }
		if err := socket.ReadJSON(&update); err != nil {
			sightings <- sighting{err: err}
			return
		}
		for _, part := range update.Parts {
			_, tile, _ := strings.Cut(part, `"stat-label">Waiting`)
			if found := waitingPattern.FindStringSubmatch(tile); found != nil {
				if waiting, err := strconv.Atoi(strings.ReplaceAll(found[1], ",", "")); waiting != shown {
					shown = waiting
					sightings <- sighting{waiting, time.Now(), err}
				}
			}
		}
	}
}
