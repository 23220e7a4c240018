package main

import (
	"bytes"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"allot/cluster"
	"allot/handlers/gate"
)

const leastTelemetrySize = 16 * cluster.MiB

// serverConfig is allot.toml. Its paths are relative to the file.
type serverConfig struct {
	Listen  string      `toml:"listen"`
	Data    string      `toml:"data"`
	URL     string      `toml:"url"`
	JobURL  string      `toml:"job_url"`
	Backend string      `toml:"backend"`
	Slurm   slurmConfig `toml:"slurm"`
	TLS     struct {
		Cert string `toml:"cert"`
		Key  string `toml:"key"`
	} `toml:"tls"`
	OIDC           *oidcConfig `toml:"oidc"`
	Mail           *mailConfig `toml:"mail"`
	TrustedProxies []string    `toml:"trusted_proxies"`
	Limits         gate.Limits `toml:"limits"`
	Telemetry      struct {
		MaxSize string `toml:"max_size"`
	} `toml:"telemetry"`
	Retention retentionConfig `toml:"retention"`
}

func readServerConfig(path string) (serverOptions, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return serverOptions{}, fmt.Errorf("cannot read the server's settings (%w): an empty file gives the defaults, and `allot up` needs none", err)
	}
	config := serverConfig{Listen: defaultListen, Data: defaultDataDir, Limits: gate.DefaultLimits()}
	err = toml.NewDecoder(bytes.NewReader(bytes.TrimPrefix(text, []byte("\ufeff")))).DisallowUnknownFields().Decode(&config)
	if err != nil {
		return serverOptions{}, fmt.Errorf("%s: %w", path, explainTOML(err))
	}
	options, err := config.options(filepath.Dir(path))
	if err != nil {
		return serverOptions{}, fmt.Errorf("%s: %w", path, err)
	}
	return options, nil
}

func explainTOML(err error) error {
	if unknown, ok := errors.AsType[*toml.StrictMissingError](err); ok {
		line, _ := unknown.Errors[0].Position()
		return fmt.Errorf("line %d: unknown key %q: docs/server.md lists the keys", line, strings.Join(unknown.Errors[0].Key(), "."))
	}
	if malformed, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := malformed.Position()
		return fmt.Errorf("line %d: %w", line, err)
	}
	return err
}

func (c serverConfig) options(dir string) (serverOptions, error) {
	beside := func(path string) string {
		if filepath.IsAbs(path) {
			return path
		}
		return filepath.Join(dir, path)
	}
	options := serverOptions{dataDir: beside(c.Data), listen: c.Listen, limits: c.Limits}
	var err error
	if options.oidc, err = c.OIDC.provider(beside); err != nil {
		return options, err
	}
	if options.slurm, err = c.Slurm.options(c.Backend, beside); err != nil {
		return options, err
	}
	if options.mail, err = c.Mail.mail(beside); err != nil {
		return options, err
	}
	if options.publicURL, err = publicURL(c.URL); err != nil {
		return options, fmt.Errorf("url: %w", err)
	}
	if options.jobHosts, err = jobHosts(c.JobURL, options.publicURL); err != nil {
		return options, fmt.Errorf("job_url: %w", err)
	}
	if err = checkLimits(c.Limits); err != nil {
		return options, err
	}
	if options.telemetrySize, err = telemetrySize(c.Telemetry.MaxSize); err != nil {
		return options, fmt.Errorf("telemetry.max_size: %w", err)
	}
	if options.retention, err = c.Retention.retention(); err != nil {
		return options, err
	}
	if options.proxies, err = gate.ParseProxies(c.TrustedProxies); err != nil {
		return options, fmt.Errorf("trusted_proxies: %w", err)
	}
	if (c.TLS.Cert == "") != (c.TLS.Key == "") {
		return options, errors.New("tls needs both cert and key")
	}
	if c.TLS.Cert != "" {
		if options.tls, err = tlsFrom(beside(c.TLS.Cert), beside(c.TLS.Key), newLog()); err != nil {
			return options, fmt.Errorf("tls: %w", err)
		}
	}
	return options, nil
}

func publicURL(text string) (*url.URL, error) {
	if text == "" {
		return nil, nil
	}
	public, err := url.Parse(text)
	if err != nil || public.Scheme != "http" && public.Scheme != "https" || public.Host == "" || public.RawQuery != "" || public.Fragment != "" {
		return nil, fmt.Errorf("%q is not an address like https://cluster.example.edu or https://example.edu/hpc", text)
	}
	return public, nil
}

func telemetrySize(text string) (cluster.Size, error) {
	if text == "" {
		return 0, nil
	}
	size, err := cluster.ParseSize(text)
	if err == nil && size < leastTelemetrySize {
		err = fmt.Errorf("%s is too small: give at least %s, with its unit, like \"8G\"", size, leastTelemetrySize)
	}
	return size, err
}
