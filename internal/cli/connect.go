package cli

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"os"
	"time"

	"github.com/spf13/pflag"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/auth"
	"github.com/orbit-tasks/orbit/server"
)

// Connection is the flags with which a command reaches Orbit.
type Connection struct {
	URL, Token, App, DataDir, CACert string
	// Patience is how long a call is repeated. With 0 it is repeated until the command ends.
	Patience time.Duration
}

// Flags adds the connection's flags.
func (c *Connection) Flags(flags *pflag.FlagSet) {
	flags.StringVar(&c.URL, "url", "http://"+server.DefaultListen, "the nodes' addresses, separated by commas")
	flags.StringVar(&c.Token, "token", "", "the token; by default the admin token saved in --data")
	flags.StringVar(&c.App, "app", "", `the app that the admin token acts on (default "default")`)
	flags.StringVar(&c.DataDir, "data", server.DefaultDataDir, "where orbit serve saved the admin token")
	flags.StringVar(&c.CACert, "ca-cert", "", "a PEM file of authorities to trust for HTTPS")
	flags.DurationVar(&c.Patience, "patience", 30*time.Second, "how long to keep trying through an outage")
	Settings(flags, "ORBIT_", "url", "token", "app", "data", "ca-cert", "patience")
}

// credentials returns the token, and the options that the flags ask for.
func (c *Connection) credentials() (token string, options []orbit.ClientOption, err error) {
	if token = c.Token; token == "" {
		if token, err = auth.SavedToken(c.DataDir); err != nil {
			return "", nil, fmt.Errorf("no token: give --token or ORBIT_TOKEN, or run this where orbit serve runs (%w)", err)
		}
	}
	options = []orbit.ClientOption{orbit.GiveUpAfter(c.Patience)}
	if c.App != "" {
		options = append(options, orbit.ForApp(c.App))
	}
	if c.CACert != "" {
		config, err := Trusting(c.CACert)
		if err != nil {
			return "", nil, err
		}
		options = append(options, orbit.TLSConfig(config))
	}
	return token, options, nil
}

// Trusting returns the TLS settings for the file of --ca-cert, which are nil if there is none.
func Trusting(file string) (*tls.Config, error) {
	if file == "" {
		return nil, nil
	}
	authorities, err := os.ReadFile(file)
	if err != nil {
		return nil, fmt.Errorf("--ca-cert: %w", err)
	}
	config := &tls.Config{RootCAs: x509.NewCertPool(), MinVersion: tls.VersionTLS12}
	if !config.RootCAs.AppendCertsFromPEM(authorities) {
		return nil, fmt.Errorf("--ca-cert: %s holds no PEM certificate", file)
	}
	return config, nil
}

// NewClient returns a client without calling any node.
func (c *Connection) NewClient() (*orbit.Client, error) {
	token, options, err := c.credentials()
	if err != nil {
		return nil, err
	}
	return orbit.NewClient(c.URL, token, options...)
}

// Connect returns a client whose token a node has accepted.
func (c *Connection) Connect(ctx context.Context) (*orbit.Client, error) {
	token, options, err := c.credentials()
	if err != nil {
		return nil, err
	}
	return orbit.Connect(ctx, c.URL, token, options...)
}
