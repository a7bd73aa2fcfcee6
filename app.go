package orbit

import (
	"context"
	"net/url"
	"time"
)

// DefaultApp is the app that the admin token acts on unless it names another.
const DefaultApp = "default"

// Quota bounds an app across its queues. Zero is no bound.
type Quota struct {
	MaxUnfinished int64 `json:"max_unfinished"`
	MaxRunning    int64 `json:"max_running"`
	SubmitRate    Rate  `json:"submit_rate"`
	MaxBytes      int64 `json:"max_bytes"`
}

// QuotaUpdate changes the bounds that are not nil. Zero takes a bound away.
type QuotaUpdate struct {
	MaxUnfinished *int64 `json:"max_unfinished,omitzero"`
	MaxRunning    *int64 `json:"max_running,omitzero"`
	SubmitRate    *Rate  `json:"submit_rate,omitzero"`
	MaxBytes      *int64 `json:"max_bytes,omitzero" doc:"Of stored tasks, events, checkpoints and key states."`
}

// Usage is how much of its quota an app uses.
type Usage struct {
	Unfinished int64 `json:"unfinished"`
	Running    int64 `json:"running"`
	Submits    int64 `json:"submits" doc:"In the last period of submit_rate, if that is set."`
	Bytes      int64 `json:"bytes"`
}

// App owns queues, credentials and a quota.
type App struct {
	Name      string    `json:"name"`
	Quota     Quota     `json:"quota"`
	Usage     Usage     `json:"usage"`
	CreatedAt time.Time `json:"created_at"`
}

// AppUpdate changes the settings of an app that are given.
type AppUpdate struct {
	Quota QuotaUpdate `json:"quota,omitzero"`
}

// AppList is the apps that a token reaches, by name.
type AppList struct {
	Apps []App `json:"apps"`
}

func appPath(app, rest string) string { return "/v1/apps/" + url.PathEscape(app) + rest }

// Apps lists every app for the admin token, and its own app for any other.
func (c *Client) Apps(ctx context.Context) (*AppList, error) {
	return c.send[AppList](ctx, get("/v1/apps", nil))
}

// App returns an app with its quota and current use.
func (c *Client) App(ctx context.Context, name string) (*App, error) {
	return c.send[App](ctx, get(appPath(name, ""), nil))
}

// PutApp makes or changes an app. It needs the admin token.
func (c *Client) PutApp(ctx context.Context, name string, update AppUpdate) (*App, error) {
	return c.send[App](ctx, put(appPath(name, ""), update))
}
