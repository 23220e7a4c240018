package api

import (
	"encoding/json"
	"testing"

	"allot/cluster/fuzztest"
	"allot/handlers/api/wire"
)

func FuzzBody(f *testing.F) {
	fuzztest.Text(f, func(t *testing.T, text string) {
		checkBody[wire.Submission](t, text)
		checkBody[wire.Selection](t, text)
		checkBody[wire.Proposal](t, text)
	},
		`{"script": {"base64": "/w=="}, "options": ["-c", "2"], "umask": 18}`,
		`{"title": "x", "lines": [{},{"gpus": 4}], "awards": [{"percent": 33.33}]}`,
		`{"ids": [12, "12_3"]}`,
	)
}

func checkBody[Body any](t *testing.T, text string) {
	var body, back Body
	if decodeBody([]byte(text), &body) != nil {
		return
	}
	first, err := json.Marshal(body)
	if err == nil {
		err = json.Unmarshal(first, &back)
	}
	if second, _ := json.Marshal(back); err != nil || string(first) != string(second) {
		t.Errorf("%.200q is read as %.200s, and then as %.200s (%v)", text, first, second, err)
	}
}
