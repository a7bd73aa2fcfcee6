package main

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/orbit-tasks/orbit/internal/auth"
	"github.com/orbit-tasks/orbit/internal/cli"
	"github.com/orbit-tasks/orbit/internal/rest"
	"github.com/orbit-tasks/orbit/internal/sealing"
)

const defaultListen = "127.0.0.1:7430"

func serveCommand() *cobra.Command {
	var b backend
	var authorities authorityFlags
	var trust []string
	var listen rest.ListenConfig
	var logging cli.Logging
	command := &cobra.Command{
		Use: "serve", Short: "Run a node of the sealing service", Args: cobra.NoArgs,
		Long: `Run a node of the sealing service until SIGTERM or SIGINT.

With no --url it embeds an Orbit node, whose API it serves too. The admin token is then
ORBIT_ADMIN_TOKEN if that is set, and otherwise a random one, saved in --data.

All nodes need the same --store and the same ORBIT_SEAL_SECRET, which encrypts stored keys and
PDF passwords. The identity "demo" needs no secret, and exists until a real one is added.`,
		RunE: func(command *cobra.Command, _ []string) (err error) {
			logging.Start()
			listen.Logger = slog.Default()
			if b.config.Authorities, err = authorities.read(); err != nil {
				return err
			}
			if b.config.Roots, err = readTrustedRoots(trust); err != nil {
				return err
			}
			return serve(command.Context(), &b, listen)
		},
	}
	flags := command.Flags()
	b.addFlags(flags)
	flags.StringVar(&listen.Address, "listen", defaultListen, "the address to serve on")
	flags.StringVar(&listen.TLSCert, "tls-cert", "", "a PEM certificate chain, for HTTPS")
	flags.StringVar(&listen.TLSKey, "tls-key", "", "the PEM key of --tls-cert")
	flags.BoolVar(&listen.AllowPlainHTTP, "allow-plain-http", false, "serve without TLS on an address other than loopback")
	flags.StringVar(&b.config.PublicURL, "public-url", "", "how download links start, behind a proxy")
	flags.StringVar(&b.embedded.Listen, "orbit-listen", "", "a loopback address for the embedded node's console")
	flags.IntVar(&b.config.Concurrency, "concurrency", sealing.DefaultConcurrency, "how many documents of an app are changed at once")
	flags.DurationVar(&b.config.SweepEvery, "sweep-every", 24*time.Hour, "how often unused objects are cleaned up; 0 for never")
	flags.StringVar(&b.config.PKCS11Module, "pkcs11-module", "", "the library for identities whose keys are in hardware")
	flags.StringVar((*string)(&b.config.Level), "level", "", "for requests that name none: B-B, B-T, B-LT or B-LTA (default B-T with --timestamp-url, else B-B)")
	flags.StringArrayVar(&trust, "trust", nil, "a file of certificates that the evidence call trusts; may be repeated")
	cli.Settings(flags, "ORBIT_", "tls-cert", "tls-key", "allow-plain-http", "pkcs11-module", "level", "trust")
	cli.Settings(flags, "ORBIT_SEAL_", "listen", "public-url", "orbit-listen", "concurrency", "sweep-every")
	authorities.addTimestampServer(flags)
	authorities.add(flags)
	logging.Flags(flags, "ORBIT_")
	return command
}

func serve(ctx context.Context, b *backend, listen rest.ListenConfig) error {
	if public, err := url.Parse(b.config.PublicURL); b.config.PublicURL != "" && (err != nil || public.Host == "") {
		return fmt.Errorf("--public-url is %q; it must look like https://seal.example.com", b.config.PublicURL)
	}
	listener, err := rest.Listen(ctx, listen)
	if err != nil {
		return err
	}
	b.config.Secret = os.Getenv("ORBIT_SEAL_SECRET")
	service, stop, err := b.connect(ctx)
	if err != nil {
		listener.Close()
		return err
	}
	// In reverse: waits end first, so that the listener drains, and the embedded node goes last.
	defer stop()
	defer listener.Close()
	defer service.Close()
	if err := service.Start(ctx); err != nil {
		return err
	}
	var embedded http.Handler
	if b.node != nil {
		if embedded = b.node.Handler(); b.embedded.AdminToken == "" && b.node.AdminToken() != "" {
			slog.Info("the admin token is saved", "file", auth.TokenFile(b.embedded.DataDir))
		}
	}
	listener.Serve(service.Handler(embedded))
	slog.Info("orbit-seal is serving", "url", listener.URL(), "store", b.config.Store.String(), "orbit", b.config.OrbitURL)
	select {
	case <-ctx.Done():
		slog.Info("draining")
		return nil
	case err := <-service.Failed():
		return err
	}
}
