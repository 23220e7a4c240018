package jobenv

import (
	"testing"
	"time"
)

func TestAnAccountIsRememberedForAWhileAndARefusalNever(t *testing.T) {
	memory, began := Memory{Lasts: time.Second}, time.Now()
	if _, err := memory.For(Accounts{}, "", began); err == nil {
		t.Fatal("a job without an account is taken")
	}
	for _, c := range []struct {
		name         string
		after        time.Duration
		stands, want int
	}{{"", 0, 1, 1}, {"", time.Second, 2, 1}, {"bob", time.Second, 3, 3}, {"", time.Second + 1, 4, 4}} {
		if got, err := memory.For(Accounts{Shared: &Account{UID: c.stands}}, c.name, began.Add(c.after)); got.UID != c.want || err != nil {
			t.Errorf("%+v gives %d, %v", c, got.UID, err)
		}
	}
}
