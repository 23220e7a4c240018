package compat

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"allot/agent/protocol"
	"allot/agent/relay"
	"allot/agent/supervisor"
	"allot/agent/terminal"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// constantsOf finds the values that a string type's own package names.
func constantsOf(t reflect.Type) (values []string) {
	dir, ours := strings.CutPrefix(t.PkgPath(), "allot/")
	if !ours || t.Kind() != reflect.String {
		return nil
	}
	constant := regexp.MustCompile(`\w+ +` + t.Name() + ` += ("[^"]*")`)
	files, _ := filepath.Glob(filepath.Join("../../..", dir, "*.go")) // the pattern is well formed
	for _, file := range files {
		source, _ := os.ReadFile(file) // the values of one that is unreadable go missing
		if strings.HasSuffix(file, "_test.go") || !bytes.Contains(source, []byte(" "+t.Name()+" ")) {
			continue
		}
		for _, match := range constant.FindAllSubmatch(source, -1) {
			values = append(values, string(match[1]))
		}
	}
	return values
}

// Agents are upgraded after their server, and a job's supervisor not at all.
func TestReleasesAgentsAndSupervisorsAreUnderstood(t *testing.T) {
	var now Facts
	now.Add("protocol", protocol.Version, "is at", protocol.Path)
	now.Add("queries", protocol.LogsQuery, protocol.StreamQuery)
	now.Add("enrolment", protocol.EnrolPath, protocol.EnrolNode, protocol.EnrolToken)
	for name, value := range map[string]any{
		"message": protocol.Message{}, "stream answer": protocol.StreamAnswer{}, "call greeting": relay.Greeting{},
		"terminal request": terminal.Request{}, "terminal order": terminal.Order{}, "terminal end": terminal.End{},
		"spool spec": supervisor.Spec{}, "spool order": supervisor.Order{},
	} {
		now.AddShape(name, reflect.TypeOf(value), "json", constantsOf)
	}
	ForEachRelease(t, func(t *testing.T, r Release) { r.Hold(t, "agent.txt", now) })
}

// The protocol's own test ties its golden file to Go values, so the same text there has the same meaning.
func TestReleasesMessagesMeanTheSame(t *testing.T) {
	golden, err := os.ReadFile("../../../agent/protocol/testdata/messages.json")
	check(t, err)
	valuesIn := func(text []byte) (facts Facts) {
		var messages []any
		check(t, json.Unmarshal(text, &messages))
		for _, message := range messages {
			facts.AddValues("message", message)
		}
		return facts
	}
	ForEachRelease(t, func(t *testing.T, r Release) {
		then := r.File(t, "messages.json", golden)
		var messages []protocol.Message
		check(t, json.Unmarshal(then, &messages))
		again, err := json.Marshal(messages)
		check(t, err)
		Report(t, valuesIn(then).MissingFrom(valuesIn(again)))
		Report(t, valuesIn(then).MissingFrom(valuesIn(golden)))
	})
}
