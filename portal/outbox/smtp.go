package outbox

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/mail"
	"strconv"
	"strings"

	gomail "github.com/wneessen/go-mail"

	"allot/cluster"
)

// Security is how the connection to a mail server is protected.
type Security string

// The kinds of security. Neither of the first two falls back to the third.
const (
	StartTLS Security = "starttls"
	TLS      Security = "tls"
	NoTLS    Security = "none"
)

// Mail is the server that takes the site's mail.
type Mail struct {
	Host     string
	Port     int
	Security Security
	RootCAs  *x509.CertPool // nil trusts the system's
	User     string         // empty does not sign in
	Password string
	From     mail.Address
	// DigestHour is when digests go, on the site's clock.
	DigestHour int
}

// Server returns the server's host and port.
func (m *Mail) Server() string { return net.JoinHostPort(m.Host, strconv.Itoa(m.Port)) }

// addressOf returns where a person's mail goes, or nothing if they get none.
func (s *Sender) addressOf(name cluster.UserName) string {
	if user := s.site().Users[name]; !user.Disabled {
		return user.Email
	}
	return ""
}

func (s *Sender) sendMail(ctx context.Context, message cluster.Outgoing) error {
	if message.User != "" {
		if message.Address = s.addressOf(message.User); message.Address == "" {
			return errNoReader
		}
	}
	composed, err := s.compose(ctx, message)
	if err != nil {
		return err
	}
	return s.Mail.deliver(ctx, composed)
}

// dial connects and signs in. The connection ends with ctx.
func (m *Mail) dial(ctx context.Context) (*gomail.Client, error) {
	client, err := gomail.NewClient(m.Host, m.clientOptions(ctx)...)
	if err == nil {
		err = client.DialWithContext(ctx)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot use the mail server %s: %w", m.Server(), err)
	}
	return client, nil
}

// Check connects and signs in, and sends nothing.
func (m *Mail) Check(ctx context.Context) error {
	client, err := m.dial(ctx)
	if err != nil {
		return err
	}
	return client.Close()
}

// deliver uses a connection for one mail, so that no refusal can leave it in a state that spoils the next.
func (m *Mail) deliver(ctx context.Context, message *gomail.Msg) error {
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	client, err := m.dial(ctx)
	if err != nil {
		return err
	}
	err = client.Send(message)
	_ = client.Close() // the server has given its answer by now
	refusal, ok := errors.AsType[*gomail.SendError](err)
	if !ok || refusal.ErrorCode() == 0 {
		return err
	}
	// The library gives the server's answer only inside its own message.
	answer, _, _ := strings.Cut(strings.TrimPrefix(refusal.Error(), refusal.Reason.String()+": "), ", affected ")
	if refusal.Reason == gomail.ErrSMTPMailFrom {
		return fmt.Errorf("the mail server takes no mail from %s: %s", m.From.Address, answer)
	}
	return failure{words: "the mail server answered " + answer, permanent: !refusal.IsTemp()}
}

func (m *Mail) clientOptions(session context.Context) []gomail.Option {
	trust := &tls.Config{ServerName: m.Host, RootCAs: m.RootCAs, MinVersion: tls.VersionTLS12}
	dial, policy := new(net.Dialer).DialContext, gomail.NoTLS
	switch m.Security {
	case StartTLS:
		policy = gomail.TLSMandatory
	case TLS:
		dial = (&tls.Dialer{Config: trust}).DialContext
	case NoTLS:
	}
	options := []gomail.Option{
		gomail.WithTLSPolicy(policy), gomail.WithTLSConfig(trust), gomail.WithPort(m.Port), gomail.WithTimeout(sendTimeout),
		gomail.WithoutNoop(), gomail.WithoutRset(),
		// The library heeds a context only while it dials, and leaves the connection open if signing in fails.
		gomail.WithDialContextFunc(func(ctx context.Context, _, address string) (net.Conn, error) {
			conn, err := dial(ctx, "tcp", address)
			if err == nil {
				context.AfterFunc(session, func() { _ = conn.Close() })
			}
			return conn, err
		}),
	}
	if m.User != "" {
		options = append(options, gomail.WithOpportunisticSMTPAuth(gomail.SMTPAuthPlain, gomail.SMTPAuthLogin), gomail.WithUsername(m.User), gomail.WithPassword(m.Password))
	}
	return options
}
