package pades

import (
	"bytes"
	"cmp"
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/orbit-tasks/orbit/pades/internal/cms"
)

// Authorities names the servers that may be contacted. With the zero value, at level B-B, none is.
type Authorities struct {
	// TimestampURL is an RFC 3161 server. It may hold a user and password.
	TimestampURL string
	// CheckRevocation asks about certificates even below level B-LT, where it is always done.
	CheckRevocation bool
	// OCSPURL and CRLURL are asked instead of the servers that certificates name.
	OCSPURL, CRLURL string
	// Certificates completes chains up to their roots, such as the timestamp server's.
	Certificates []*x509.Certificate
	// Client makes the requests. Each has 30 seconds.
	Client *http.Client
}

const requestTimeout = 30 * time.Second

func isWebURL(address string) bool {
	parsed, err := url.Parse(address)
	return err == nil && parsed.Host != "" && (parsed.Scheme == "http" || parsed.Scheme == "https")
}

func (a Authorities) check() error {
	for name, address := range map[string]string{"timestamp": a.TimestampURL, "OCSP": a.OCSPURL, "CRL": a.CRLURL} {
		if address != "" && !isWebURL(address) {
			return refuse(InvalidOption, "the %s server's address must start with http:// or https://", name)
		}
	}
	return nil
}

// fetch makes a POST, or a GET if there is no body. Its errors leave out the address's secrets.
func (a Authorities) fetch(ctx context.Context, address, contentType string, body []byte, limit int64) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	method := http.MethodPost
	if body == nil {
		method = http.MethodGet
	}
	request, err := http.NewRequestWithContext(ctx, method, address, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	if body != nil {
		request.Header.Set("Content-Type", contentType)
	}
	response, err := cmp.Or(a.Client, http.DefaultClient).Do(request)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		err = failure.Err
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", request.URL.Host, err)
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s answered with HTTP status %d", request.URL.Host, response.StatusCode)
	}
	reply, err := io.ReadAll(io.LimitReader(response.Body, limit+1))
	if int64(len(reply)) > limit {
		return nil, fmt.Errorf("%s sent more than %d bytes", request.URL.Host, limit)
	}
	return reply, err
}

// timestamp has a SHA-256 digest timestamped.
func (a Authorities) timestamp(ctx context.Context, digest []byte) (*cms.Token, error) {
	request := cms.NewRequest(digest)
	reply, err := a.fetch(ctx, a.TimestampURL, "application/timestamp-query", request.Encode(), cms.MaxSize/4)
	if err != nil {
		return nil, fmt.Errorf("the timestamp server is unavailable: %w", err)
	}
	token, err := request.Accept(reply)
	if err == nil && (token.Time.Before(token.Signer.NotBefore) || token.Time.After(token.Signer.NotAfter)) {
		err = errors.New("its certificate is not valid at the time that it gives")
	}
	if err != nil {
		return nil, fmt.Errorf("the timestamp server's reply is unusable: %w", err)
	}
	return token, nil
}
