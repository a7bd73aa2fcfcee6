package main

import (
	"errors"
	"slices"

	"github.com/spf13/pflag"

	"github.com/orbit-tasks/orbit/pades"
)

// placementFlags says where a seal goes: a main seal, an edge seal, or both.
type placementFlags struct {
	main      pades.Placement
	x, y      float64
	keyword   pades.Keyword
	edge      pades.Edge
	edgePages string
	edgeAt    float64
	invisible bool
}

func (p *placementFlags) add(flags *pflag.FlagSet) {
	flags.IntVar(&p.main.Page, "page", 0, "the page, or -1 for the last (default 1; all with --keyword)")
	flags.StringVar(&p.main.Pages, "pages", "", `several pages: "all", or a list such as 1-3,7,10-last`)
	flags.Float64Var(&p.x, "x", 0, "the seal's centre, in mm from the left (default: at the bottom right)")
	flags.Float64Var(&p.y, "y", 0, "the seal's centre, in mm from the top")
	flags.Float64Var(&p.main.Width, "width", 0, "the seal's width in mm (default 40)")
	flags.StringVar(&p.main.Field, "field", "", "sign in this empty signature field")
	flags.StringVar(&p.keyword.Text, "keyword", "", "centre the seal on this text")
	flags.IntVar(&p.keyword.Match, "match", 0, "which match of the keyword, or -1 for the last (default 1)")
	flags.BoolVar(&p.keyword.All, "all-matches", false, "seal every match of the keyword")
	flags.Float64Var(&p.keyword.OffsetX, "offset-x", 0, "move the seal to the right of the keyword, in mm")
	flags.Float64Var(&p.keyword.OffsetY, "offset-y", 0, "move the seal below the keyword, in mm")
	flags.StringVar(&p.edge.Side, "edge", "", "slice a seal across this edge of the pages: right, left, top or bottom")
	flags.IntVar(&p.edge.Every, "edge-every", 0, "repeat the edge seal after this many pages")
	flags.StringVar(&p.edgePages, "edge-pages", "", `the pages of the edge seal (default "all")`)
	flags.Float64Var(&p.edgeAt, "edge-at", 0, "the edge seal's centre, in mm along the edge (default: the middle)")
	flags.BoolVar(&p.invisible, "invisible", false, "sign with no mark, as is the default for a key without --image")
}

func (p *placementFlags) placements(flags *pflag.FlagSet, hasImage bool) (placements []pades.Placement, err error) {
	given := func(names ...string) bool { return slices.ContainsFunc(names, flags.Changed) }
	hasMain, hasEdge := given("page", "pages", "x", "y", "field", "keyword"), given("edge")
	switch {
	case p.invisible && (hasMain || hasEdge || given("width")):
		return nil, errors.New("an --invisible seal has no page, position or size")
	case given("page") && p.main.Page == 0 || given("match") && p.keyword.Match == 0:
		return nil, errors.New("--page and --match count from 1")
	case given("width") && p.main.Width == 0:
		return nil, errors.New("--width must be more than 0")
	case given("field") && p.main.Field == "" || given("pages") && p.main.Pages == "":
		return nil, errors.New("--field and --pages cannot be empty")
	case given("match", "all-matches", "offset-x", "offset-y") && !given("keyword"):
		return nil, errors.New("--match, --all-matches, --offset-x and --offset-y need --keyword")
	case given("edge-every", "edge-pages", "edge-at") && !hasEdge:
		return nil, errors.New("--edge-every, --edge-pages and --edge-at need --edge")
	}
	if given("x") {
		p.main.X = &p.x
	}
	if given("y") {
		p.main.Y = &p.y
	}
	if given("keyword") {
		p.main.Keyword = &p.keyword
	}
	if hasMain || !hasEdge && !p.invisible && (hasImage || given("width")) {
		placements = append(placements, p.main)
	}
	if hasEdge {
		edge := pades.Placement{Edge: &p.edge, Pages: p.edgePages, Width: p.main.Width}
		if given("edge-at") && (p.edge.Side == "top" || p.edge.Side == "bottom") {
			edge.X = &p.edgeAt
		} else if given("edge-at") {
			edge.Y = &p.edgeAt
		}
		placements = append(placements, edge)
	}
	return placements, nil
}
