package s3

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"allot/cluster/fuzztest"
)

func FuzzProfile(f *testing.F) {
	const secret = "wJalrXUtnFEMI"
	fuzztest.Text(f, func(t *testing.T, text string) {
		home := t.TempDir()
		env := map[string]string{"AWS_CONFIG_FILE": filepath.Join(home, "config"), "AWS_CA_BUNDLE": os.DevNull}
		if err := os.WriteFile(env["AWS_CONFIG_FILE"], []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		// The empty bundle keeps the fuzzer from naming a file, and is the last thing refused.
		s, err := readSettings(env, home)
		if err == nil || strings.Contains(err.Error(), secret) {
			t.Fatalf("%.200q gives the error %v", text, err)
		}
		if strings.Contains(err.Error(), "CA bundle") && (s.endpoint.Host == "" || s.endpoint.User != nil || s.keys.AccessKeyID != "" && s.keys.SecretAccessKey == "") {
			t.Errorf("%.200q is taken, for the address %s", text, s.endpoint)
		}
	}, "[default]\nendpoint_url = https://storage.example.org\naws_access_key_id=A\naws_secret_access_key = "+secret+"\n",
		"\ufeff[profile default]\r\ns3 =\r\n  Endpoint_URL = http://a:"+secret+"@b\r\n")
}
