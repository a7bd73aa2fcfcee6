package console

import "github.com/orbit-tasks/orbit"

type auditPage struct {
	Entries []orbit.AuditEntry
	Query   orbit.AuditQuery
	pager
}

func (c *Console) audit(v *visit) error {
	f := &form{visit: v}
	page := auditPage{Query: orbit.AuditQuery{
		Actor: f.text("actor"), Action: f.text("action"), Queue: f.text("queue"), Target: f.text("target"),
		Page: orbit.Page{Limit: pageSize, Cursor: f.text("cursor")},
	}}
	listed, err := c.service.Audit(v.Context(), v.Who.Caller, page.Query)
	if err != nil {
		return err
	}
	page.Entries, page.pager = listed.Entries, newPager(v, listed.NextCursor)
	return v.Render("audit", page)
}
