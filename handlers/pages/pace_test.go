package pages

import (
	"context"
	"testing"
)

func TestAPageThatHangsGivesUpItsTurn(t *testing.T) {
	one := make(pacer, 1)
	hanging, overtaken := make(chan struct{}), make(chan struct{})
	go one.inTurn(t.Context(), func() {
		close(hanging)
		<-overtaken
	})
	<-hanging
	one.inTurn(t.Context(), func() { close(overtaken) })

	one <- struct{}{}
	closed, closePage := context.WithCancel(t.Context())
	closePage()
	one.inTurn(closed, func() { t.Error("a page was rendered out of turn") })
}
