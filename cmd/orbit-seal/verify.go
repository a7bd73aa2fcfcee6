package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/orbit-tasks/orbit/internal/cli"
	"github.com/orbit-tasks/orbit/pades"
)

func verifyCommand() *cobra.Command {
	var (
		offline              offlineFlags
		trust                []string
		asJSON, requireTrust bool
	)
	command := &cobra.Command{
		Use:   "verify FILE",
		Short: "Check the signatures of a PDF file",
		Long: `Check the signatures of a PDF file: who signed, whether each is intact and trusted, and what was changed
after it. The exit status is 1 if the file has no signature, or one that is broken or revoked.`,
		Args: cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, paths []string) (err error) {
			var options pades.VerifyOptions
			if options.Password, options.Authorities, err = offline.read(); err != nil {
				return err
			}
			if options.Roots, err = readTrustedRoots(trust); err != nil {
				return err
			}
			if options.Roots == nil && (requireTrust || options.Authorities.CheckRevocation) {
				return errors.New("--require-trust and --check-revocation need --trust")
			}
			report, err := verifyFile(command.Context(), paths[0], options)
			if err != nil {
				return err
			}
			if asJSON {
				err = cli.JSON(command.OutOrStdout(), report)
			} else {
				printSignatures(command.OutOrStdout(), report.Signatures)
			}
			return cmp.Or(err, verdictOn(report, requireTrust))
		},
	}
	flags := command.Flags()
	flags.StringArrayVar(&trust, "trust", nil, "a file of certificates to trust; may be repeated")
	flags.BoolVar(&requireTrust, "require-trust", false, "also fail if a signature is not trusted")
	flags.BoolVar(&asJSON, "json", false, "print the report as JSON")
	cli.Settings(flags, "ORBIT_", "trust", "require-trust")
	offline.add(flags)
	return command
}

func verifyFile(ctx context.Context, path string, options pades.VerifyOptions) (*pades.Report, error) {
	file, size, err := openPDF(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	report, err := pades.Verify(ctx, file, size, options)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", cli.Printable(path), err)
	}
	return report, nil
}

func verdictOn(report *pades.Report, requireTrust bool) error {
	if len(report.Signatures) == 0 {
		return errors.New("the file has no signatures")
	}
	for _, s := range report.Signatures {
		if !s.Valid {
			return fmt.Errorf("the signature %q is not valid: %s", s.Field, cli.Printable(s.Problem))
		}
		if requireTrust && !s.Trusted {
			return fmt.Errorf("the signature %q is not trusted: %s", s.Field, cli.Printable(s.TrustProblem))
		}
	}
	return nil
}

func printSignatures(w io.Writer, signatures []pades.Signature) {
	line := func(label, value string) {
		if value != "" {
			fmt.Fprintf(w, "   %-15s %s\n", label+":", cli.Printable(value))
		}
	}
	answer := func(yes bool, whyNot string) string {
		if yes {
			return "yes"
		}
		return "no: " + whyNot
	}
	for i, s := range signatures {
		verdict := "valid"
		if !s.Valid {
			verdict = "NOT VALID"
		}
		fmt.Fprintf(w, "%d. %s (%s): %s\n", i+1, cli.Printable(s.Field), s.Kind, verdict)
		line("signer", s.Signer)
		line("issuer", s.Issuer)
		if !s.SignedAt.IsZero() && s.Kind != "timestamp" {
			line("claimed time", s.SignedAt.Format(time.RFC3339))
		}
		if stamp := s.Timestamp; stamp != nil {
			line("timestamp", fmt.Sprintf("%s by %s (trusted: %t)", stamp.Time.Format(time.RFC3339), stamp.Authority, stamp.Trusted))
		}
		line("its timestamp", s.TimestampProblem)
		line("level", string(s.Level))
		line("reason", s.Reason)
		line("certifies", string(s.Certifies))
		line("intact", answer(s.Intact, s.Problem))
		line("trusted", answer(s.Trusted, s.TrustProblem))
		line("revocation", string(s.Revocation))
		if s.MoreThanSigning {
			line("later changes", string(s.LaterChanges)+", which is MORE THAN SIGNING")
		} else {
			line("later changes", string(s.LaterChanges))
		}
		if s.Intact {
			line("problem", s.Problem)
		}
	}
}
