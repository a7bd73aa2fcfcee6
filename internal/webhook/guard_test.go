package webhook

import (
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

// The dialer's check is called here as the dialer would call it, so no socket is opened.
func TestGuardJudgesTheAddressThatIsDialled(t *testing.T) {
	guard, err := ParseGuard([]string{"10.1.0.0/16", "192.168.0.7"})
	if err != nil {
		t.Fatal(err)
	}
	for want, hosts := range map[bool]string{
		true: "203.0.113.9 2001:db8::1 10.1.2.3 ::ffff:10.1.2.3 192.168.0.7",
		false: "127.0.0.1 127.9.9.9 ::1 0.0.0.0 :: 10.2.0.1 172.16.0.1 192.168.0.8 169.254.1.1 100.64.0.1 fe80::1%eth0 fd00::1 " +
			"::ffff:127.0.0.1 64:ff9b::7f00:1 2002:7f00:1:: 224.0.0.1 255.255.255.255",
	} {
		for host := range strings.FieldsSeq(hosts) {
			if err := guard.dialer().ControlContext(t.Context(), "tcp", net.JoinHostPort(host, "443"), nil); (err == nil) != want {
				t.Errorf("%s: %v, want allowed to be %t", host, err, want)
			}
		}
	}
}

func TestNameThatResolvesToLoopbackIsNotCalled(t *testing.T) {
	receiver := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the receiver was called") }))
	defer receiver.Close()
	response, err := newClient(nil).Get(strings.Replace(receiver.URL, "127.0.0.1", "localhost", 1))
	if err == nil {
		_ = response.Body.Close()
	}
	if err == nil || !strings.Contains(err.Error(), "--webhook-allow") {
		t.Errorf("got %v, want the guard's refusal", err)
	}
}
