package orbit

import (
	"context"
	"io"
	"net/http"
)

// Verdicts of a [Check].
const (
	CheckOK   = "ok"
	CheckWarn = "warn"
	CheckFail = "fail"
)

// Check is one finding about a cluster's database.
type Check struct {
	Name   string `json:"name"`
	Status string `json:"status" enum:"ok,warn,fail" doc:"fail means that accepted tasks can be lost, or that Orbit cannot work."`
	Found  string `json:"found"`
	Advice string `json:"advice,omitzero"`
}

// Diagnosis is what "orbit doctor" prints.
type Diagnosis struct {
	Checks []Check `json:"checks"`
}

// Diagnose has a node check its database's durability settings, version and latency. It needs the admin token.
func (c *Client) Diagnose(ctx context.Context) (*Diagnosis, error) {
	return c.send[Diagnosis](ctx, get("/v1/doctor", nil))
}

// Backup starts a backup of all apps, in the format that "orbit db restore" reads. It needs the admin
// token. The backup is whole only if reading it ends with io.EOF.
func (c *Client) Backup(ctx context.Context) (io.ReadCloser, error) {
	call := get("/v1/backup", nil)
	base, _ := c.nodes.Current()
	outgoing, err := http.NewRequestWithContext(ctx, call.method, base+call.path, nil)
	if err != nil {
		return nil, err
	}
	outgoing.Header = c.nodes.Header.Clone()
	response, err := c.nodes.HTTP.Do(outgoing)
	if err != nil {
		return nil, call.unanswered(err)
	}
	if response.StatusCode != http.StatusOK {
		defer func() { _ = response.Body.Close() }()
		return nil, call.refusal(response)
	}
	return response.Body, nil
}
