package main

import (
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/orbit-tasks/orbit/internal/cli"
	"github.com/orbit-tasks/orbit/pades"
)

func signCommand() *cobra.Command {
	var (
		signer    signerFlags
		placement placementFlags
		offline   offlineFlags
		options   pades.Options
	)
	command := &cobra.Command{
		Use:   "sign IN OUT",
		Short: "Seal a PDF file, with no server",
		Long: `Seal a PDF file, with no server. OUT is IN with the seal appended, and is written only once the seal
has been verified. Lengths are millimetres from the top left of the page as displayed.`,
		Example: `  orbit-seal sign in.pdf out.pdf
  orbit-seal sign in.pdf out.pdf --key acme.p12 --key-password-file pw --image seal.png --page 3 --x 150 --y 240
  orbit-seal sign in.pdf out.pdf --key key.pem --cert chain.pem --image seal.png --keyword '甲方（盖章）' --edge right`,
		Args: cobra.ExactArgs(2),
		RunE: func(command *cobra.Command, paths []string) (err error) {
			if options.Password, options.Authorities, err = offline.read(); err != nil {
				return err
			}
			if options.Placements, err = placement.placements(command.Flags(), signer.isDemo() || signer.image != ""); err != nil {
				return err
			}
			if err := options.Check(); err != nil {
				return err
			}
			identity, err := signer.identity(options.Password)
			if err != nil {
				return err
			}
			defer func() { _ = identity.Close() }()
			result, err := appendToCopy(command, paths[0], paths[1], func(ctx context.Context, in io.ReaderAt, size int64) (*pades.Result, error) {
				return pades.Sign(ctx, in, size, identity, options)
			})
			if err != nil {
				return err
			}
			if signer.isDemo() {
				command.PrintErrln(`No key was given, so this seal is by "demo", whom nobody trusts. For a real one give --key and --cert.`)
			}
			fmt.Fprintf(command.OutOrStdout(), "Sealed %s as %s, at level %s, in the field %s.\n",
				cli.Printable(paths[1]), cli.Printable(identity.Name()), result.Level, cli.Printable(result.Field))
			return nil
		},
	}
	flags := command.Flags()
	flags.SortFlags = false
	signer.add(flags)
	placement.add(flags)
	flags.StringVar((*string)(&options.Certify), "certify", "", "as the first signer, allow only: no-changes, form-filling or annotations")
	flags.StringVar(&options.Reason, "reason", "", "why the document is signed")
	flags.StringVar(&options.Location, "location", "", "where it is signed")
	flags.StringVar(&options.Contact, "contact", "", "how to reach the signer")
	flags.StringVar((*string)(&options.Level), "level", "", "B-B, B-T, B-LT or B-LTA (default B-T with --timestamp-url, else B-B)")
	cli.Settings(flags, "ORBIT_", "level")
	offline.add(flags)
	offline.addTimestampServer(flags)
	return command
}
