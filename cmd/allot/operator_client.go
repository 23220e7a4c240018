package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"allot/cmd/allot/client"
)

// addressFileName is where a running server says, in its data folder, how its own machine reaches it.
const addressFileName = "server.json"

// ownAddress needs no name service and no proxy, either of which may be what is down.
type ownAddress struct {
	URL string `json:"url"`
	// Certificate stands in for the check of a host's name, since it is not made out to the listening address.
	Certificate []byte `json:"certificate,omitempty"`
}

// recordAddress writes only if the record is missing or out of date, as it is once a certificate is renewed.
func (s *server) recordAddress() error {
	listening := *s.listener.Addr().(*net.TCPAddr)
	if listening.IP.IsUnspecified() {
		listening.IP = net.IPv4(127, 0, 0, 1)
	}
	address := ownAddress{URL: "http://" + listening.String()}
	if s.tls != nil {
		pair, err := s.tls.GetCertificate(nil)
		if err != nil {
			return err
		}
		address = ownAddress{"https://" + listening.String(), pair.Certificate[0]}
	}
	text, err := json.Marshal(address)
	path := filepath.Join(s.dataDir, addressFileName)
	if recorded, _ := os.ReadFile(path); err != nil || bytes.Equal(recorded, text) {
		return err
	}
	return replaceFile(path, text)
}

func readAddress(dataDir string) (address ownAddress, err error) {
	text, err := os.ReadFile(filepath.Join(dataDir, addressFileName))
	if errors.Is(err, fs.ErrNotExist) {
		return address, fmt.Errorf("no server is running in the data folder %s: check the path, or start it", dataDir)
	} else if err != nil {
		return address, fmt.Errorf("%w: run this as the account that runs the server", err)
	}
	err = json.Unmarshal(text, &address)
	return address, err
}

// siteFlags name a server on this machine, by its data folder or its settings.
type siteFlags struct{ dataDir, configFile string }

func (f *siteFlags) register(command *cobra.Command, purpose string) {
	command.Flags().StringVar(&f.dataDir, "data", "", purpose+" in this data `folder`")
	command.Flags().StringVar(&f.configFile, "config", "", purpose+" with this settings `file`")
	command.MarkFlagsMutuallyExclusive("data", "config")
}

func (f *siteFlags) dir() (string, error) {
	if f.configFile == "" {
		return cmp.Or(f.dataDir, defaultDataDir), nil
	}
	options, err := readServerConfig(f.configFile)
	return options.dataDir, err
}

// call reaches that server, or without the flags the one that any command would.
func (f *siteFlags) call(ctx context.Context, call func(*client.Client) error) error {
	if *f == (siteFlags{}) {
		api, err := client.Find()
		if err != nil {
			return err
		}
		return call(api)
	}
	dir, err := f.dir()
	if err != nil {
		return err
	}
	return asOperator(ctx, dir, call)
}

// asOperator calls the server that runs in a data folder, with the token that it keeps there.
func asOperator(ctx context.Context, dataDir string, call func(*client.Client) error) error {
	for deadline := time.Now().Add(5 * serverTokenCheckEvery); ; {
		address, err := readAddress(dataDir)
		if err != nil {
			return err
		}
		token, err := readToken(filepath.Join(dataDir, serverTokenFileName))
		if err == nil {
			err = call(client.NewDirect(address.URL, token, address.Certificate))
		}
		// The server is about to replace a lost or revoked token, and to record a renewed certificate.
		passing := token == "" || isUnauthorized(err) || errors.Is(err, client.ErrOtherCertificate)
		if !passing || time.Now().After(deadline) {
			if client.Unreachable(err) {
				return fmt.Errorf("the server of %s does not answer at %s (%w): start it", dataDir, address.URL, errors.Unwrap(err))
			}
			return err
		}
		if err := client.Pause(ctx, serverTokenCheckEvery/10); err != nil {
			return err
		}
	}
}
