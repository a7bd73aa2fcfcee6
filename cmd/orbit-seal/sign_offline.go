package main

import (
	"fmt"
	"strings"

	"github.com/spf13/pflag"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/orbit-tasks/orbit/internal/cli"
	"github.com/orbit-tasks/orbit/pades"
)

// offlineFlags is what the commands that work on a file share.
type offlineFlags struct {
	passwordFile, issuers string
	authorities           pades.Authorities
}

func (o *offlineFlags) add(flags *pflag.FlagSet) {
	flags.StringVar(&o.passwordFile, "password-file", "", "a file with the PDF's password")
	flags.BoolVar(&o.authorities.CheckRevocation, "check-revocation", false, "ask the issuers' servers whether certificates are revoked")
	flags.StringVar(&o.authorities.OCSPURL, "ocsp-url", "", "the OCSP responder to ask, instead of those that certificates name")
	flags.StringVar(&o.authorities.CRLURL, "crl-url", "", "the revocation list to fetch, instead of those that certificates name")
	flags.StringVar(&o.issuers, "issuers", "", "a file of certificates that complete chains up to their roots")
	cli.Settings(flags, "ORBIT_", "password-file", "check-revocation", "ocsp-url", "crl-url", "issuers")
}

func (o *offlineFlags) addTimestampServer(flags *pflag.FlagSet) {
	flags.StringVar(&o.authorities.TimestampURL, "timestamp-url", "", "an RFC 3161 timestamp server")
	cli.Settings(flags, "ORBIT_", "timestamp-url")
}

func (o *offlineFlags) read() (password string, authorities pades.Authorities, err error) {
	authorities = o.authorities
	issuers, err := readFlagFile("issuers", o.issuers)
	if err != nil {
		return "", authorities, err
	}
	if o.issuers != "" {
		if authorities.Certificates, err = pades.ParseCertificates(issuers); err != nil {
			return "", authorities, fmt.Errorf("--issuers: %w", err)
		}
	}
	password, err = readPasswordFile("password-file", o.passwordFile)
	return password, authorities, err
}

// readPasswordFile drops what editors add: a byte order mark, and line ends after the password.
func readPasswordFile(flag, path string) (string, error) {
	data, err := readFlagFile(flag, path)
	if err == nil {
		data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	}
	return strings.TrimRight(string(data), "\r\n"), err
}
