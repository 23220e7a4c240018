package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"strings"
	"time"

	"allot/cluster"
	"allot/cmd/allot/client"
	"allot/handlers/sso"
	"allot/store"
)

const (
	staleBackup      = 48 * time.Hour
	soonToExpire     = 14 * 24 * time.Hour
	examinerPatience = 10 * time.Second
)

func examineServer(ctx context.Context, configFile string) (found cluster.Findings) {
	o, err := readServerConfig(configFile)
	if err != nil {
		found.Fail("settings", err.Error(), "Mend that, and run this again.")
		return found
	}
	found.OK("settings", "%s is valid.", configFile)
	if os.Geteuid() == 0 {
		found.Warn("account", "This is root, so files that the server's account cannot read may pass.", "Run the server, and this check, as an account of its own.")
	}
	examineFolder(&found, "data", o.dataDir)
	o.examineSecrets(&found, configFile)
	o.examineDatabase(ctx, &found)
	o.examineAddress(ctx, &found)
	o.examineCertificate(&found, time.Now())
	o.examineServices(ctx, &found)
	if o.slurm != nil {
		o.slurm.Examine(ctx, &found)
	}
	return found
}

func (o serverOptions) examineSecrets(found *cluster.Findings, configFile string) {
	secrets := []string{filepath.Join(o.dataDir, store.FileName), filepath.Join(o.dataDir, serverTokenFileName)}
	text, _ := os.ReadFile(configFile) // it has just been read
	holds := func(secret string) bool { return secret != "" && strings.Contains(string(text), secret) }
	if o.mail != nil && holds(o.mail.Password) || o.oidc != nil && holds(o.oidc.ClientSecret) {
		secrets = append(secrets, configFile)
	}
	for _, path := range secrets {
		if info, err := os.Stat(path); err == nil && info.Mode()&0o006 != 0 {
			found.Warn("secrets", path+" holds secrets, and its mode lets every account in.", "Run `chmod o-rw "+path+"`.")
		}
	}
}

func (o serverOptions) examineDatabase(ctx context.Context, found *cluster.Findings) {
	path := filepath.Join(o.dataDir, store.FileName)
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if errors.Is(err, fs.ErrNotExist) {
		found.OK("database", "There is none yet, so the server will make a new site.")
		return
	} else if err != nil || file.Close() != nil {
		found.Fail("database", fmt.Sprint(err), "Run this as the server's account, or give that account the file.")
		return
	}
	db, err := store.Inspect(ctx, path)
	switch {
	case err != nil:
		found.Fail("database", err.Error(), "Stop the server, and run `allot admin restore` with the latest backup.")
		return
	case db.Format > db.KnownFormat:
		found.Fail("database", "A newer allot wrote it.", "Run that version, or restore a backup from before the upgrade.")
	case db.FollowsSlurm && o.slurm == nil:
		found.Fail("database", "Its site follows a Slurm cluster, and these settings do not.", `Add backend = "slurm".`)
	case db.Format < db.KnownFormat:
		found.Warn("database", "This version will migrate it at its next start, and older ones cannot open it then.", "Take a backup first.")
	default:
		found.OK("database", "It is sound.")
	}
	const advice = "Run `allot admin backup FILE` every night, and copy the file to another machine."
	switch age := time.Since(db.LastBackup); {
	case db.LastBackup.IsZero():
		found.Warn("backup", "None has been taken.", advice)
	case age > staleBackup:
		found.Warn("backup", "The last is "+cluster.Count(int(age.Hours()/24), "day")+" old.", advice)
	default:
		found.OK("backup", "The last was taken at %s.", db.LastBackup.Local().Format("2006-01-02 15:04"))
	}
}

func (o serverOptions) examineAddress(ctx context.Context, found *cluster.Findings) {
	address, err := net.ResolveTCPAddr("tcp", o.listen)
	if err != nil {
		found.Fail("address", err.Error(), `Write listen like "0.0.0.0:443".`)
		return
	}
	for _, warning := range o.networkWarnings(address) {
		found.Warn("address", warning, "docs/security.md has the settings for TLS and for a proxy.")
	}
	if o.publicURL == nil && address.IP.IsUnspecified() {
		found.Warn("address", "Links in mail and for signing in will lead to 127.0.0.1.", "Set url to where people reach the portal.")
	}
	if own, err := readAddress(o.dataDir); err == nil {
		if err = client.NewDirect(own.URL, "", own.Certificate).Health(ctx); err == nil {
			found.OK("address", "The server runs at %s, and accepts jobs.", own.URL)
			return
		} else if !client.Unreachable(err) {
			found.Fail("address", "The server runs, but accepts no jobs.", "Read its log, and "+own.URL+"/healthz.")
			return
		}
	}
	switch listener, err := net.ListenTCP("tcp", address); {
	case errors.Is(err, os.ErrPermission):
		found.Warn("address", "This account may not listen on "+o.listen+".", "Start the server with its systemd unit, which allows it, or choose a port above 1023.")
	case err != nil || listener.Close() != nil:
		found.Fail("address", fmt.Sprint(err), "Stop what holds that address, or change listen.")
	default:
		found.OK("address", "The server is not running, and %s is free for it.", o.listen)
	}
}

func (o serverOptions) examineCertificate(found *cluster.Findings, now time.Time) {
	if o.tls == nil {
		return
	}
	pair, _ := o.tls.GetCertificate(nil) // reading the settings has loaded it
	const renew = "Renew it. The server reads the new files without a restart."
	switch leaf, day := pair.Leaf, pair.Leaf.NotAfter.Format(time.DateOnly); {
	case now.After(leaf.NotAfter):
		found.Fail("certificate", "It expired on "+day+".", renew)
	case o.publicURL != nil && leaf.VerifyHostname(o.publicURL.Hostname()) != nil:
		found.Fail("certificate", "It is not for "+o.publicURL.Hostname()+".", "Get one for that name, or mend url.")
	case now.Add(soonToExpire).After(leaf.NotAfter):
		found.Warn("certificate", "It expires on "+day+".", renew)
	default:
		found.OK("certificate", "It is good until %s.", day)
	}
}

func (o serverOptions) examineServices(ctx context.Context, found *cluster.Findings) {
	if o.oidc == nil {
		found.Warn("sign-in", "There is no single sign-on, so everyone needs a link from techstaff.", "Set [oidc], as docs/sign-in.md says.")
	} else if err := sso.New(*o.oidc, time.Now, slog.New(slog.DiscardHandler)).Check(ctx); err != nil {
		found.Fail("sign-in", err.Error(), "Check oidc.issuer, and that this machine can reach "+o.oidc.Issuer+".")
	} else {
		found.OK("sign-in", "%s answers.", o.oidc.Issuer)
	}
	ctx, cancel := context.WithTimeout(ctx, examinerPatience)
	defer cancel()
	if o.mail == nil {
		found.Warn("mail", "None is sent, so people are told in the portal alone.", "Set [mail], as docs/notifications.md says.")
	} else if err := o.mail.Check(ctx); err != nil {
		found.Fail("mail", err.Error(), "Check the host, port, security and password under [mail].")
	} else {
		found.OK("mail", "%s takes a connection. Nothing was sent.", o.mail.Server())
	}
}
