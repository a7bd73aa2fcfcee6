package main

import (
	"log/slog"
	"os"

	"github.com/spf13/cobra"

	"github.com/orbit-tasks/orbit/internal/cli"
	"github.com/orbit-tasks/orbit/server"
)

func serveCommand() *cobra.Command {
	var config server.Config
	var logging cli.Logging
	command := &cobra.Command{
		Use: "serve", Short: "Run a node", Args: cobra.NoArgs,
		Long: `Run a node until SIGTERM or SIGINT, and then drain it.

The first start makes the app "default" and an admin token: ORBIT_ADMIN_TOKEN if it is set,
and otherwise a random one, saved in --data, where the other commands find it.`,
		RunE: func(command *cobra.Command, _ []string) error {
			logging.Start()
			ctx := command.Context()
			config.AdminToken = os.Getenv("ORBIT_ADMIN_TOKEN")
			node, err := server.Start(ctx, config)
			if err != nil {
				return err
			}
			slog.Info("Orbit is serving", "url", node.URL())
			<-ctx.Done()
			slog.Info("draining")
			node.Close()
			return nil
		},
	}
	flags := command.Flags()
	locationFlags(flags, &config.DB, &config.DataDir)
	flags.StringVar(&config.Listen, "listen", server.DefaultListen, "the address to serve on")
	flags.StringVar(&config.TLSCert, "tls-cert", "", "a PEM certificate chain, for HTTPS and WSS")
	flags.StringVar(&config.TLSKey, "tls-key", "", "the PEM key of --tls-cert")
	flags.BoolVar(&config.AllowPlainHTTP, "allow-plain-http", false, "serve without TLS on an address other than loopback")
	flags.StringSliceVar(&config.WebhookAllow, "webhook-allow", nil, "private addresses or ranges that webhooks may call, like 10.1.0.0/16")
	flags.IntVar(&config.MaxConnections, "max-connections", server.DefaultMaxConnections, "the connections that may be open, WebSockets included")
	cli.Value(flags, &config.RequestMemory, "request-memory", "the `size` of all large requests and replies in flight (default 128MiB)", cli.ParseBytes)
	flags.DurationVar(&config.AuditRetention, "audit-retention", server.DefaultAuditRetention, "how long the audit log keeps an entry")
	logging.Flags(flags, "ORBIT_")
	cli.Settings(flags, "ORBIT_", "listen", "tls-cert", "tls-key", "allow-plain-http", "webhook-allow", "max-connections", "request-memory", "audit-retention")
	return command
}
