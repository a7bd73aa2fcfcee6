package failover

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
)

// Code is the text of an orbit.Code, which a package that the SDK imports cannot name.
type Code string

const (
	invalid         Code = "invalid"
	unauthenticated Code = "unauthenticated"
	forbidden       Code = "forbidden"
	unavailable     Code = "unavailable"
	outcomeUnknown  Code = "outcome_unknown"
)

// Unanswered classifies a failure of the network.
func (p Program) Unanswered(method string, err error) (code Code, detail string) {
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted || errors.Is(err, http.ErrSchemeMismatch) {
		return invalid, fmt.Sprintf("%v; check the node's address and certificate", err)
	}
	if failure, ok := errors.AsType[*net.OpError](err); ok && failure.Op == "dial" || method == http.MethodGet {
		return unavailable, fmt.Sprintf("%v; check that %s is running there", err, p.Name)
	}
	return outcomeUnknown, fmt.Sprintf("%v; the change may or may not be stored, so repeat the same call", err)
}

// Foreign classifies a reply that is neither what was asked for nor a node's error, as from a proxy on the way.
func (p Program) Foreign(method string, response *http.Response, body []byte) (code Code, detail string) {
	if status := response.StatusCode; status/100 == 2 || status/100 == 5 || status == http.StatusTooManyRequests || status == http.StatusRequestTimeout {
		return p.Unanswered(method, fmt.Errorf("the reply was %q", response.Status))
	}
	return invalid, fmt.Sprintf("the reply %q did not come from %s; check the address: %.200q", response.Status, p.Name, body)
}
