// Package fuzztest holds what every parser must do with any input: end soon, use memory in proportion, and refuse in a few plain words.
package fuzztest

import (
	"hash/crc32"
	"reflect"
	"runtime/metrics"
	"strings"
	"syscall"
	"testing"
	"time"

	"allot/cluster"
	"allot/cluster/sharedtest"
)

const (
	// A fuzzer's own inputs are too short to show a cost that grows with the square of the length, so some are stretched to this.
	stretchedBytes = 128 << 10

	// The most that reading one input, and checking the result, may take.
	baseAllocation    = 128 << 20
	allocationPerByte = 2 << 10
	mostProcessorTime = 8 * time.Second
)

// Text fuzzes a check of one text. Each seed is also tried with some of its parts repeated many times.
func Text(f *testing.F, check func(t *testing.T, text string), seeds ...string) {
	for _, seed := range seeds {
		f.Add(seed, uint16(0), uint8(0), keyToStretch(seed, 0, 0)+1)
		lastLine, middle := uint16(strings.LastIndex(strings.TrimSuffix(seed, "\n"), "\n")+1), uint16(len(seed)/2)
		f.Add(seed, lastLine, uint8(255), keyToStretch(seed, lastLine, 255))
		f.Add(seed, middle, uint8(1), keyToStretch(seed, middle, 1))
	}
	f.Fuzz(func(t *testing.T, text string, from uint16, length, key uint8) {
		if at := int(from); key == keyToStretch(text, from, length) && at < len(text) {
			part := text[at:min(len(text), at+1+int(length))]
			text = text[:at] + strings.Repeat(part, stretchedBytes/len(part)) + text[at:]
		}
		allocatedBefore, usedBefore := allocated(), processorTime()
		if check(t, text); sharedtest.HasRaceDetector() { // it empties pools at random, and slows everything
			return
		}
		if bytes := allocated() - allocatedBefore; bytes > baseAllocation+allocationPerByte*uint64(len(text)) {
			t.Errorf("%d bytes of input allocated %d MiB: %.200q", len(text), bytes>>20, text)
		}
		if used := processorTime() - usedBefore; used > mostProcessorTime {
			t.Errorf("%d bytes of input took %s of processor time: %.200q", len(text), used, text)
		}
	})
}

// keyToStretch is a hash, so that one input in 256 is stretched, however many like it the fuzzer keeps.
func keyToStretch(text string, from uint16, length uint8) uint8 {
	return uint8(crc32.ChecksumIEEE(append([]byte(text), byte(from), byte(from>>8), length)))
}

// RoundTrip fuzzes a parser whose values can be written: what is written must be read as the same.
func RoundTrip[T any](f *testing.F, parse func(string) (T, error), write func(T) string, seeds ...string) {
	for _, seed := range seeds {
		if _, err := parse(seed); err != nil {
			f.Fatalf("the seed %q is refused: %v", seed, err)
		}
	}
	Text(f, func(t *testing.T, text string) {
		value, err := parse(text)
		if Refused(t, err) {
			return
		}
		written := write(value)
		if back, err := parse(written); err != nil || !reflect.DeepEqual(back, value) {
			t.Errorf("%.200q is written as %.200q, which is read as %.200q (%v)", text, written, write(back), err)
		}
	}, seeds...)
}

// Refused reports whether there is an error, and fails the test unless that is fit to show to whoever wrote the input.
func Refused(t *testing.T, err error) bool {
	t.Helper()
	if err != nil && (cluster.KindOf(err) == cluster.KindInternal || len(err.Error()) > 2*cluster.MaxMessageBytes) {
		t.Errorf("%T of %d bytes is no refusal in a few words: %.300q", err, len(err.Error()), err)
	}
	return err != nil
}

func allocated() uint64 {
	sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}

func processorTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // it fails only for another first argument
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
