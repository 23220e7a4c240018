package main

import (
	"crypto/tls"
	"fmt"
	"log/slog"
	"net"
	"os"
	"sync"
	"time"

	"allot/handlers/gate"
)

// checkLimits refuses a limit that would let nobody in, or that no clock could measure.
const (
	maxHeaderBytes = 64 << 10
	headerPatience = 10 * time.Second
	idlePatience   = 2 * time.Minute
)

func checkLimits(limits gate.Limits) error {
	const most = 1_000_000
	for _, limit := range []struct {
		key   string
		value int
	}{
		{"stranger_requests_per_second", limits.StrangerRate}, {"user_requests_per_second", limits.UserRate},
		{"websockets_per_user", limits.Sockets}, {"body_seconds", limits.BodySeconds},
	} {
		if limit.value < 1 || limit.value > most {
			return fmt.Errorf("limits.%s must be from 1 to %d, not %d", limit.key, most, limit.value)
		}
	}
	return nil
}

// networkWarnings says what is unsafe or unwise about serving on an address.
func (o serverOptions) networkWarnings(address *net.TCPAddr) (warnings []string) {
	if o.tls != nil {
		return nil
	}
	if !address.IP.IsLoopback() {
		warnings = append(warnings, "serving plain HTTP beyond this machine, so tokens and sessions cross the network unencrypted: "+
			"set [tls] in allot.toml, or listen on 127.0.0.1 behind a proxy that does TLS")
	}
	if o.publicURL != nil && o.publicURL.Scheme == "https" && len(o.proxies) == 0 {
		warnings = append(warnings, "a proxy does TLS but trusted_proxies does not list it, so everyone seems to come from its address and shares one limit")
	}
	return warnings
}

// certificate is a key pair that is read again when its files change, so a renewal needs no restart.
type certificate struct {
	certFile, keyFile string
	log               *slog.Logger

	mu    sync.Mutex
	stamp string // of the files when they were last read
	pair  *tls.Certificate
}

func tlsFrom(certFile, keyFile string, log *slog.Logger) (*tls.Config, error) {
	c := &certificate{certFile: certFile, keyFile: keyFile, log: log}
	return &tls.Config{GetCertificate: c.current, MinVersion: tls.VersionTLS12}, c.load(c.filesStamp())
}

func (c *certificate) filesStamp() (stamp string) {
	for _, path := range []string{c.certFile, c.keyFile} {
		if info, err := os.Stat(path); err == nil {
			stamp += fmt.Sprintln(info.ModTime().UnixNano(), info.Size(), info.Mode())
		}
	}
	return stamp
}

func (c *certificate) load(stamp string) error {
	c.stamp = stamp
	pair, err := tls.LoadX509KeyPair(c.certFile, c.keyFile)
	if err == nil {
		c.pair = &pair
	}
	return err
}

// current keeps to the old pair while the files are not one, as they are not halfway through a renewal.
func (c *certificate) current(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if stamp := c.filesStamp(); stamp != c.stamp {
		if err := c.load(stamp); err != nil {
			c.log.Warn("the TLS files have changed but cannot be used, so the old certificate stays", "error", err)
		} else {
			c.log.Info("the TLS certificate was renewed", "expires", c.pair.Leaf.NotAfter)
		}
	}
	return c.pair, nil
}
