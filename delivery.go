package orbit

import (
	"context"
	"net/url"
	"time"
)

// Delivery is one attempt to hand an event to a subscription's consumer.
type Delivery struct {
	ID        string    `json:"delivery_id" doc:"The same for every attempt."`
	Receipt   string    `json:"receipt" doc:"New for each attempt."`
	Attempt   int       `json:"attempt"`
	ExpiresAt time.Time `json:"expires_at"`
	ValidFor  Duration  `json:"valid_for"`
	Event     Event     `json:"event"`
}

// Deliveries is the reply to a receive.
type Deliveries struct {
	Deliveries []Delivery `json:"deliveries"`
}

// DeliveryAction is what a consumer says of a delivery.
type DeliveryAction string

// A delivery is acknowledged, refused, kept for longer, or handed back at no cost.
const (
	DeliveryAck     DeliveryAction = "ack"
	DeliveryNack    DeliveryAction = "nack"
	DeliveryExtend  DeliveryAction = "extend"
	DeliveryRelease DeliveryAction = "release"
)

// Refusal is what goes with a nack.
type Refusal struct {
	Error      string    `json:"error,omitzero" doc:"With a nack: why."`
	Permanent  bool      `json:"permanent,omitzero" doc:"With a nack: the delivery is dead at once."`
	RetryAfter *Duration `json:"retry_after,omitzero" doc:"With a nack or release: replaces the backoff."`
}

// DeliveryReport is one message about a delivery on a consumer's WebSocket.
type DeliveryReport struct {
	Action  DeliveryAction `json:"action" enum:"ack,nack,extend,release"`
	Receipt string         `json:"receipt"`
	Refusal
}

// Receipts names deliveries under way.
type Receipts struct {
	Receipts []string `json:"receipts"`
	Refusal
}

// ReceiptResult is the answer for one receipt.
type ReceiptResult struct {
	OK        bool      `json:"ok,omitzero"`
	ExpiresAt time.Time `json:"expires_at,omitzero" doc:"After an extend."`
	Error     *Error    `json:"error,omitzero"`
}

// ReceiptResults answers for receipts, in order.
type ReceiptResults struct {
	Results []ReceiptResult `json:"results"`
}

// DeliveryState is where a delivery is in its life.
type DeliveryState string

// The states of a delivery. An operator's skip ends a dead one unacknowledged.
const (
	DeliveryPending DeliveryState = "pending"
	DeliveryLeased  DeliveryState = "leased"
	DeliveryAcked   DeliveryState = "acked"
	DeliveryDead    DeliveryState = "dead"
	DeliverySkipped DeliveryState = "skipped"
)

// DeliveryInfo is what is known of one event in one subscription.
type DeliveryInfo struct {
	ID             string        `json:"delivery_id"`
	Queue          string        `json:"queue"`
	Subscription   string        `json:"subscription"`
	EventID        string        `json:"event_id"`
	TaskID         string        `json:"task_id,omitzero"`
	State          DeliveryState `json:"state" enum:"pending,leased,acked,dead,skipped"`
	Attempts       int           `json:"attempts"`
	Error          string        `json:"error,omitzero" doc:"Why the last attempt failed."`
	DiedAt         time.Time     `json:"died_at,omitzero"`
	AcknowledgedAt time.Time     `json:"acknowledged_at,omitzero"`
}

// DeliveryPage is a page of dead deliveries, in the order they died.
type DeliveryPage struct {
	Deliveries []DeliveryInfo `json:"deliveries"`
	NextCursor string         `json:"next_cursor,omitzero"`
}

// Receive leases deliveries. The caller must acknowledge each. A [Consumer] does all of that for you.
func (s *Subscription) Receive(ctx context.Context, claim Claim) ([]Delivery, error) {
	call := post(s.path("/receive"), claim)
	call.wait = claim.Wait
	reply, err := s.queue.client.send[Deliveries](ctx, call)
	if err != nil {
		return nil, err
	}
	return reply.Deliveries, nil
}

// Dead returns a page of the deliveries that have used up their attempts.
func (s *Subscription) Dead(ctx context.Context, page Page) (*DeliveryPage, error) {
	return s.queue.client.send[DeliveryPage](ctx, get(s.path("/dead"), page))
}

// ReportDeliveries acknowledges, refuses, extends or hands back deliveries, and answers for each.
func (c *Client) ReportDeliveries(ctx context.Context, action DeliveryAction, receipts Receipts) ([]ReceiptResult, error) {
	reply, err := c.send[ReceiptResults](ctx, post("/v1/deliveries/"+url.PathEscape(string(action)), receipts))
	if err != nil {
		return nil, err
	}
	return reply.Results, nil
}

// Ack acknowledges deliveries. It returns the first refusal, if there is one.
func (c *Client) Ack(ctx context.Context, receipts ...string) error {
	results, err := c.ReportDeliveries(ctx, DeliveryAck, Receipts{Receipts: receipts})
	for _, result := range results {
		if result.Error != nil {
			return result.Error
		}
	}
	return err
}

func deliveryPath(id, rest string) string { return "/v1/deliveries/" + url.PathEscape(id) + rest }

// Delivery returns the state of a delivery.
func (c *Client) Delivery(ctx context.Context, id string) (*DeliveryInfo, error) {
	return c.send[DeliveryInfo](ctx, get(deliveryPath(id, ""), nil))
}

// Redeliver gives a dead delivery a fresh allowance of attempts.
func (c *Client) Redeliver(ctx context.Context, id string) (*DeliveryInfo, error) {
	return c.send[DeliveryInfo](ctx, post(deliveryPath(id, "/redeliver"), nil))
}

// Skip gives a dead delivery up, which lets the next event of its key through.
func (c *Client) Skip(ctx context.Context, id string) (*DeliveryInfo, error) {
	return c.send[DeliveryInfo](ctx, post(deliveryPath(id, "/skip"), nil))
}
