package main

import (
	"errors"
	"strings"
	"testing"
)

func TestLogsHideTokensAndKeepToTheirLevel(t *testing.T) {
	const random, mac = "ABCDEFGHIJKLMNOPQRSTUVWXYZ", "0123456789abcdef0123456789abcdef"
	for format, want := range map[string]string{"text": `path=/x/allot_api_hidden error="no allot_job_hidden"`, "JSON": `"path":"/x/allot_api_hidden","error":"no allot_job_hidden"`} {
		var out strings.Builder
		log, err := logTo(&out, format, "WARN")
		if err != nil {
			t.Fatal(err)
		}
		log.Info("quiet")
		log.Warn("got allot_node_"+random, "path", "/x/allot_api_"+random, "error", errors.New("no allot_job_12_"+mac))
		if got := out.String(); !strings.Contains(got, want) || strings.Contains(got, random) || strings.Contains(got, "quiet") {
			t.Errorf("%s: %s", format, got)
		}
	}
	for _, bad := range [][2]string{{"xml", "info"}, {"text", "loud"}} {
		if _, err := logTo(nil, bad[0], bad[1]); err == nil {
			t.Errorf("%v was taken", bad)
		}
	}
}
