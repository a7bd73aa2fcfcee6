package orbit

import (
	"context"
	"time"
)

// WorkerInfo is a worker or consumer that is connected to a node.
type WorkerInfo struct {
	Name         string    `json:"name"`
	Queue        string    `json:"queue"`
	Subscription string    `json:"subscription,omitzero" doc:"Set for a consumer."`
	Credential   string    `json:"credential"`
	Transport    string    `json:"transport" enum:"websocket,http" doc:"An HTTP worker counts until 30s after its last claim."`
	Address      string    `json:"address,omitzero" doc:"Where it connects from, as the node sees it."`
	Node         string    `json:"node"`
	ConnectedAt  time.Time `json:"connected_at"`
	Granted      int64     `json:"granted" doc:"The tasks or deliveries that it has been given since then."`
}

// WorkerQuery narrows a list of workers to one queue.
type WorkerQuery struct {
	Queue string `json:"queue,omitzero"`
}

// WorkerList is the workers and consumers on all nodes, by queue, subscription and name.
type WorkerList struct {
	Workers []WorkerInfo `json:"workers"`
}

// Workers lists the workers and consumers of the queues that the token may read.
func (c *Client) Workers(ctx context.Context, query WorkerQuery) (*WorkerList, error) {
	return c.send[WorkerList](ctx, get("/v1/workers", query))
}
