package store

import (
	"bufio"
	"io"
	"os"
	"testing"

	"allot/cluster/fuzztest"
)

func FuzzOnlyASoundCacheIsRead(f *testing.F) {
	const sound = "the table, as it was written"
	s, err := Open(f.Context(), f.TempDir())
	if err != nil {
		f.Fatal(err)
	}
	defer s.Close()
	cache := s.HistoryCache("a format")
	if _, err := cache.Save(f.Context(), func(out io.Writer) (HistoryMark, error) {
		_, err := io.WriteString(out, sound)
		return HistoryMark{own: 1}, err
	}); err != nil {
		f.Fatal(err)
	}
	fuzztest.Text(f, func(t *testing.T, file string) {
		if err := os.WriteFile(cache.path, []byte(file), 0o600); err != nil {
			t.Fatal(err)
		}
		wasRead := false
		mark, err := cache.Load(t.Context(), func(*bufio.Reader) error { wasRead = true; return nil })
		if err != nil || wasRead != (file == sound) || wasRead != (mark != HistoryMark{}) {
			t.Errorf("%.100q: read %t, up to %v (%v)", file, wasRead, mark, err)
		}
	}, sound, sound[1:], "")
}
