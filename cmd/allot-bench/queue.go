package main

import (
	"context"
	"fmt"
	"time"
)

const (
	slowestRestart = 2 * time.Second
	mostMemory     = 300e6
	slowestPage    = 50 * time.Millisecond
)

func (b *bench) queue(ctx context.Context) error {
	return b.atBothScales(func(at scale) (figures []figure, _ error) {
		at.nodes = at.busyNodes
		err := b.withCampus(ctx, at, func(ctx context.Context, c *campus) (err error) {
			figures, err = b.measureQueue(ctx, c)
			return err
		})
		return figures, err
	})
}

func (b *bench) measureQueue(ctx context.Context, c *campus) ([]figure, error) {
	filling, err := timed(func() error {
		return inParallel(ctx, c.size.pending, clients, func(i int) error {
			_, err := c.submitWaiting(ctx, i)
			return err
		})
	})
	if err != nil {
		return nil, err
	}
	memoryBefore, err := c.peakMemory()
	if err != nil {
		return nil, err
	}
	restart, err := c.restart(ctx)
	if err != nil {
		return nil, err
	}
	if b.report.Pages, err = b.timePages(ctx, c); err != nil {
		return nil, err
	}
	memoryAfter, err := c.peakMemory()
	return []figure{
		{measure: fmt.Sprintf("Submitting %s jobs that wait, by the API", number(c.size.pending)), value: inSeconds(filling)},
		{"A restart with those waiting", inSeconds(restart), slowestRestart.Seconds()},
		{fmt.Sprintf("The slowest of %d pages with those waiting, p99", len(b.report.Pages)), b.report.Pages[0].P99, slowestPage.Seconds()},
		{"The server's peak memory over all three", quantity{max(memoryBefore, memoryAfter), bytesUnit}, mostMemory},
	}, err
}

// restart is timed from SIGTERM until the new server has counted its jobs. It returns once the nodes are back as well.
func (c *campus) restart(ctx context.Context) (time.Duration, error) {
	began := time.Now()
	c.stop()
	if err := c.boot(ctx); err != nil {
		return 0, err
	}
	totals, err := c.api.Totals(ctx)
	took := time.Since(began)
	if err != nil {
		return 0, err
	}
	if totals.Pending != c.size.pending || totals.Running != c.size.nodes {
		return 0, fmt.Errorf("%d jobs waited and %d ran, but after a restart %d and %d do", c.size.pending, c.size.nodes, totals.Pending, totals.Running)
	}
	return took, c.awaitNodes(ctx)
}
