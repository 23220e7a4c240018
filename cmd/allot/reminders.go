package main

import (
	"context"
	"sync"
	"time"

	"allot/portal"
)

// watchReminders starts what the passing of time sets off: reminders, counting statements, caching history, recording samples and dropping old records.
// The function that it returns stops them, and waits for that.
func (s *server) watchReminders(ctx context.Context) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var watcher sync.WaitGroup
	watcher.Go(func() { s.portal.WatchReminders(ctx, portal.RemindEvery, s.log) })
	watcher.Go(func() { s.portal.CountStatements(ctx, time.Hour, s.log) })
	watcher.Go(func() { s.portal.CacheHistory(ctx, portal.CacheHistoryEvery, s.log) })
	watcher.Go(func() { s.portal.WatchNodes(ctx, s.log) })
	watcher.Go(func() { s.portal.KeepSweeping(ctx, portal.SweepEvery, s.log) })
	return func() {
		cancel()
		watcher.Wait()
	}
}
