package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/orbit-tasks/orbit"
	"github.com/orbit-tasks/orbit/internal/auth"
	"github.com/orbit-tasks/orbit/internal/cli"
)

func credentialsCommand() *cobra.Command {
	return commandGroup("credentials", "Make, rotate and revoke credentials", listCredentialsCommand,
		createCredentialCommand(), rotateCredentialCommand(), revokeCredentialCommand())
}

// inApp is connected for a command on the credentials of the app that the token acts on.
func inApp(command *cobra.Command, run func(ctx context.Context, r *remote, app string, args []string) error) *cobra.Command {
	return connected(command, func(ctx context.Context, r *remote, args []string) error {
		me, err := r.Whoami(ctx)
		if err != nil {
			return err
		}
		return run(ctx, r, me.App, args)
	})
}

// changing is inApp for a change, which takes --reason.
func changing(command *cobra.Command, run func(ctx context.Context, r *remote, app, name string) error) *cobra.Command {
	reason := command.Flags().String("reason", "", "why, for the audit log")
	return inApp(command, func(ctx context.Context, r *remote, app string, args []string) error {
		orbit.AuditReason(*reason)(r.Client)
		return run(ctx, r, app, args[0])
	})
}

func listCredentialsCommand() *cobra.Command {
	command := &cobra.Command{Use: "list", Short: "List an app's credentials, with their expiry and last use", Args: cobra.NoArgs}
	return inApp(command, func(ctx context.Context, r *remote, app string, _ []string) error {
		list, err := r.Credentials(ctx, app)
		if err != nil {
			return err
		}
		return printList(r.json, list, list.Credentials, "NAME SCOPES QUEUES EXPIRES LAST_USED OVERLAP_ENDS", func(c *orbit.Credential) []string {
			scopes := make([]string, len(c.Scopes))
			for i, scope := range c.Scopes {
				scopes[i] = string(scope)
			}
			return []string{
				c.Name, strings.Join(scopes, ","), cmp.Or(strings.Join(c.Queues, ","), "(all)"),
				cmp.Or(timeCell(c.ExpiresAt), "never"), cmp.Or(timeCell(c.LastUsedAt), "never"), timeCell(c.OverlapEndsAt),
			}
		})
	})
}

func expiryFlags(command *cobra.Command, expiry *orbit.Expiry) {
	cli.Value(command.Flags(), &expiry.ExpiresIn, "expires-in", "the `duration` for which it works, like 2160h", cli.ParseDuration)
	cli.Value(command.Flags(), &expiry.ExpiresAt, "expires-at", "the `time` at which it stops working", cli.ParseTime)
	command.MarkFlagsMutuallyExclusive("expires-in", "expires-at")
}

func createCredentialCommand() *cobra.Command {
	var wanted orbit.CredentialRequest
	command := &cobra.Command{
		Use: "create NAME", Short: "Make a credential, and print its token", Args: cobra.ExactArgs(1),
		Example: "  orbit credentials create billing-worker --scopes work --queues billing --expires-in 2160h",
	}
	scopes := command.Flags().StringSlice("scopes", nil, "any of submit, read, work, consume and manage")
	command.Flags().StringSliceVar(&wanted.Queues, "queues", nil, "the queues that it reaches (default all)")
	expiryFlags(command, &wanted.Expiry)
	_ = command.MarkFlagRequired("scopes")
	return changing(command, func(ctx context.Context, r *remote, app, name string) error {
		// An unset shell variable must not widen a credential to every queue.
		if command.Flags().Changed("queues") && len(wanted.Queues) == 0 {
			return orbit.CodeInvalid.Errorf("--queues is empty; name the queues, or leave it out for all")
		}
		wanted.Name = name
		for _, scope := range *scopes {
			wanted.Scopes = append(wanted.Scopes, orbit.Scope(strings.TrimSpace(scope)))
		}
		credential, err := r.CreateCredential(ctx, app, wanted)
		if err != nil {
			return err
		}
		return printToken(credential, r.json)
	})
}

func rotateCredentialCommand() *cobra.Command {
	var rotation orbit.CredentialRotation
	command := &cobra.Command{
		Use: "rotate NAME", Short: "Give a credential a new token, and print it", Args: cobra.ExactArgs(1),
		Long: `Give a credential a new token, and print it. Earlier tokens work until the overlap ends.
The name "admin" rotates the admin token.`,
	}
	cli.Optional(command.Flags(), &rotation.Overlap, "overlap", "the `duration` for which earlier tokens still work (default 24h)", cli.ParseDuration)
	expiryFlags(command, &rotation.Expiry)
	return changing(command, func(ctx context.Context, r *remote, app, name string) error {
		credential, err := r.RotateCredential(ctx, app, name, rotation)
		if err != nil {
			return err
		}
		saved, _ := auth.SavedToken(r.connection.DataDir)
		if err := printToken(credential, r.json); err != nil || !credential.Admin || saved != cmp.Or(r.connection.Token, saved) {
			return err
		}
		return saveAdminToken(r.connection.DataDir, credential.Token)
	})
}

func revokeCredentialCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "revoke NAME", Aliases: []string{"delete"}, Short: "Delete a credential; every node refuses its tokens within 5 s", Args: cobra.ExactArgs(1),
	}
	return changing(command, func(ctx context.Context, r *remote, app, name string) error {
		list, err := r.Credentials(ctx, app)
		if err != nil {
			return err
		}
		// Deleting nothing succeeds, so a mistyped name would leave a leaked token working.
		for _, credential := range list.Credentials {
			if credential.Name != name {
				continue
			}
			if err := r.DeleteCredential(ctx, app, name); err != nil {
				return err
			}
			return cli.Reply(r.json, &credential, nil)
		}
		return orbit.CodeNotFound.Errorf("app %q has no credential named %q, so nothing was revoked", app, name)
	})
}

// printToken keeps standard output to the token alone, for scripts.
func printToken(credential *orbit.Credential, json bool) error {
	if json {
		return cli.JSON(os.Stdout, credential)
	}
	fmt.Fprintf(os.Stderr, "The token of %q is shown only this once:\n", credential.Name)
	_, err := fmt.Println(credential.Token)
	return err
}

func saveAdminToken(dataDir, token string) error {
	if err := auth.SaveToken(dataDir, token); err != nil {
		return fmt.Errorf("the token above works, but was not saved: %w", err)
	}
	fmt.Fprintln(os.Stderr, "It is also saved in", auth.TokenFile(dataDir))
	return nil
}
