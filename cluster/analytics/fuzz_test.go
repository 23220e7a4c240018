package analytics

import (
	"bufio"
	"bytes"
	"testing"

	"allot/cluster/fuzztest"
)

// Decode trusts what it reads: the store's FuzzOnlyASoundCacheIsRead is about other bytes.
func FuzzATableIsReadWholeOrNotAtAll(f *testing.F) {
	f.Add(uint8(0), uint16(0))
	f.Add(uint8(200), uint16(3000))
	f.Fuzz(func(t *testing.T, runs uint8, cut uint16) {
		var file, again bytes.Buffer
		if err := tableOf(randomRuns(int(runs))...).Encode(&file); err != nil {
			t.Fatal(err)
		}
		var read Table
		if err := read.Decode(bufio.NewReader(bytes.NewReader(file.Bytes()))); err != nil {
			t.Fatal(err)
		}
		if read.Decode(bufio.NewReader(bytes.NewReader(file.Bytes()[:int(cut)%file.Len()]))) == nil {
			t.Errorf("%d bytes of %d were taken for a table", int(cut)%file.Len(), file.Len())
		}
		if err := read.Encode(&again); err != nil || !bytes.Equal(file.Bytes(), again.Bytes()) {
			t.Errorf("the table has changed (%v)", err)
		}
	})
}

func FuzzCursor(f *testing.F) { fuzztest.RoundTrip(f, ParseCursor, Cursor.String, "1700000000_42") }
