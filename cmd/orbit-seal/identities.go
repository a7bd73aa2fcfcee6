package main

import (
	"context"
	"errors"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/orbit-tasks/orbit/internal/cli"
	"github.com/orbit-tasks/orbit/pades"
	"github.com/orbit-tasks/orbit/seal"
)

func identitiesCommand() *cobra.Command {
	show := connected(&cobra.Command{Use: "show NAME", Short: "Show an identity", Args: cobra.ExactArgs(1)},
		func(ctx context.Context, r *remote, args []string) error {
			identity, err := r.Identity(ctx, args[0])
			return printIdentity(r, identity, err)
		})
	remove := connected(&cobra.Command{Use: "delete NAME", Short: "Delete an identity; its seals stay", Args: cobra.ExactArgs(1)},
		func(ctx context.Context, r *remote, args []string) error { return r.DeleteIdentity(ctx, args[0]) })
	return commandGroup("identities", "Manage who can sign: keys, certificates and seal images", listIdentitiesCommand,
		putIdentityCommand(), show, switchIdentityCommand("disable", "Refuse new seals by an identity", true),
		switchIdentityCommand("enable", "Let a disabled identity seal again", false), remove)
}

func listIdentitiesCommand() *cobra.Command {
	return connected(&cobra.Command{Use: "list", Short: "List identities", Args: cobra.NoArgs}, func(ctx context.Context, r *remote, _ []string) error {
		list, err := r.Identities(ctx)
		if err != nil || r.json {
			return cli.Reply(r.json, list, err)
		}
		return printIdentities(list.Identities...)
	})
}

func printIdentities(identities ...seal.Identity) error {
	rows := [][]string{{"NAME", "SUBJECT", "EXPIRES", "DISABLED", "CREDENTIALS"}}
	for _, i := range identities {
		rows = append(rows, []string{i.Name, i.Subject, i.NotAfter.Format(time.DateOnly), strconv.FormatBool(i.Disabled), strings.Join(i.Credentials, ",")})
	}
	return cli.Table(os.Stdout, rows)
}

func printIdentity(r *remote, identity *seal.Identity, err error) error {
	if err != nil || r.json {
		return cli.Reply(r.json, identity, err)
	}
	return printIdentities(*identity)
}

func switchIdentityCommand(name, short string, disabled bool) *cobra.Command {
	return connected(&cobra.Command{Use: name + " NAME", Short: short, Args: cobra.ExactArgs(1)}, func(ctx context.Context, r *remote, args []string) error {
		identity, err := r.PutIdentity(ctx, args[0], seal.IdentityUpdate{Disabled: &disabled})
		return printIdentity(r, identity, err)
	})
}

func putIdentityCommand() *cobra.Command {
	var files signerFlags
	var credentials []string
	command := &cobra.Command{
		Use: "put NAME", Short: "Add an identity, or change the parts that are given", Args: cobra.ExactArgs(1),
		Example: `  orbit-seal identities put acme --key acme.p12 --key-password-file pw --image seal.png --credentials contracts
  orbit-seal identities put acme --cert renewed.pem`,
	}
	flags := command.Flags()
	flags.StringVar(&files.key, "key", "", "the private key, in PEM, DER or PKCS#12")
	flags.StringVar(&files.cert, "cert", "", "the certificate and its issuers; alone, it renews the stored key's")
	flags.StringVar(&files.keyPasswordFile, "key-password-file", "", "a file with the key's password or the token's PIN")
	flags.StringVar(&files.token.Token, "pkcs11-token", "", "the label of a token in the nodes' --pkcs11-module")
	flags.StringVar(&files.token.Label, "pkcs11-key", "", "the key's label in the token")
	flags.StringVar(&files.image, "image", "", "the seal's picture, a PNG or JPEG")
	flags.StringSliceVar(&credentials, "credentials", nil, "the Orbit credentials that may use it (default for a new identity: yours)")
	command.MarkFlagsMutuallyExclusive("key", "pkcs11-token")
	command.MarkFlagsRequiredTogether("pkcs11-token", "pkcs11-key")
	return connected(command, func(ctx context.Context, r *remote, args []string) error {
		update, err := identityUpdate(&files)
		if err != nil {
			return err
		}
		update.Credentials = credentials
		identity, err := r.PutIdentity(ctx, args[0], update)
		return printIdentity(r, identity, err)
	})
}

// identityUpdate reads the files here, so that the service gets PEM whatever form they have.
func identityUpdate(files *signerFlags) (update seal.IdentityUpdate, err error) {
	if update.Image, err = readFlagFile("image", files.image); err != nil {
		return update, err
	}
	if files.image != "" && len(update.Image) == 0 {
		return update, errors.New("--image: the file is empty")
	}
	if files.key != "" {
		identity, err := files.open("")
		if err != nil {
			return update, err
		}
		key, chain, err := identity.MarshalPEM()
		update.Key, update.Certificate = string(key), string(chain)
		return update, err
	}
	if files.inToken() {
		update.PKCS11 = &seal.TokenKey{Token: files.token.Token, Label: files.token.Label}
		if update.PKCS11.PIN, err = readPasswordFile("key-password-file", files.keyPasswordFile); err != nil {
			return update, err
		}
	}
	chain, err := readCertificates("cert", files.cert)
	update.Certificate = string(pades.MarshalCertificates(chain))
	return update, err
}
