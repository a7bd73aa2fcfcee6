package main

import (
	"github.com/spf13/pflag"

	"github.com/orbit-tasks/orbit/internal/cli"
	"github.com/orbit-tasks/orbit/pades"
)

// offlineFlags is what the commands that work on a file share.
type offlineFlags struct {
	passwordFile string
	authorityFlags
}

func (o *offlineFlags) add(flags *pflag.FlagSet) {
	flags.StringVar(&o.passwordFile, "password-file", "", "a file with the PDF's password")
	cli.Settings(flags, "ORBIT_", "password-file")
	o.authorityFlags.add(flags)
}

func (o *offlineFlags) read() (password string, authorities pades.Authorities, err error) {
	if authorities, err = o.authorityFlags.read(); err == nil {
		password, err = readPasswordFile("password-file", o.passwordFile)
	}
	return password, authorities, err
}

// authorityFlags names the servers for timestamps and revocation.
type authorityFlags struct {
	issuers     string
	authorities pades.Authorities
}

func (o *authorityFlags) add(flags *pflag.FlagSet) {
	flags.BoolVar(&o.authorities.CheckRevocation, "check-revocation", false, "ask the issuers' servers whether certificates are revoked")
	flags.StringVar(&o.authorities.OCSPURL, "ocsp-url", "", "the OCSP responder to ask, instead of those that certificates name")
	flags.StringVar(&o.authorities.CRLURL, "crl-url", "", "the revocation list to fetch, instead of those that certificates name")
	flags.StringVar(&o.issuers, "issuers", "", "a file of certificates that complete chains up to their roots")
	cli.Settings(flags, "ORBIT_", "check-revocation", "ocsp-url", "crl-url", "issuers")
}

func (o *authorityFlags) addTimestampServer(flags *pflag.FlagSet) {
	flags.StringVar(&o.authorities.TimestampURL, "timestamp-url", "", "an RFC 3161 timestamp server")
	cli.Settings(flags, "ORBIT_", "timestamp-url")
}

func (o *authorityFlags) read() (_ pades.Authorities, err error) {
	o.authorities.Certificates, err = readCertificates("issuers", o.issuers)
	return o.authorities, err
}
