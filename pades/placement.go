package pades

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/unicode/norm"
)

// DefaultWidth is a seal's width in millimetres if none is given.
const DefaultWidth = 40

// Placement says where a seal appears: at a position, in a Field, by a Keyword or across an Edge.
// Lengths are physical millimetres, and positions count from the top left of the page as displayed.
type Placement struct {
	// Page counts from 1, or from -1 for the last.
	Page int `json:"page,omitempty"`
	// Pages is "all" or a list such as "1-3,7,10-last". With neither Page nor Pages, a position is
	// on page 1, and a keyword or an edge covers all pages.
	Pages string `json:"pages,omitempty"`
	// X and Y are the seal's centre. With neither it goes to the bottom right, beside earlier seals.
	// An edge seal takes only the one that runs along its edge, and is in the middle by default.
	X *float64 `json:"x,omitempty"`
	Y *float64 `json:"y,omitempty"`
	// Width is that of the whole image, which keeps its proportions.
	Width float64 `json:"width,omitempty"`
	// Field is the full name of an empty signature field. It must be the only placement.
	Field   string   `json:"field,omitempty"`
	Keyword *Keyword `json:"keyword,omitempty"`
	Edge    *Edge    `json:"edge,omitempty"`
}

// Keyword centres a seal on some text. White space, and the difference between full-width and
// half-width forms, are ignored.
type Keyword struct {
	Text string `json:"text"`
	// Match is 1 for the first match, which is the default, 2 for the second, and -1 for the last.
	Match int `json:"match,omitempty"`
	// All seals every match.
	All bool `json:"all,omitempty"`
	// OffsetX and OffsetY move the seal to the right and down.
	OffsetX float64 `json:"offset_x,omitempty"`
	OffsetY float64 `json:"offset_y,omitempty"`
}

// Edge slices a seal across the edges of pages, so that it is whole when they are fanned out.
type Edge struct {
	// Side is "right", which is the default, "left", "top" or "bottom".
	Side string `json:"side,omitempty"`
	// Every is the number of pages after which the seal repeats. By default it repeats only where
	// slices would be thinner than 2 mm.
	Every int `json:"every,omitempty"`
}

const (
	maxPlacements = 1000
	maxMarks      = 50_000
	minWidth      = 1
	maxLength     = 100_000
)

func checkPlacements(placements []Placement) error {
	if len(placements) > maxPlacements {
		return refuse(InvalidOption, "a seal takes at most %d placements; use a range of pages", maxPlacements)
	}
	for _, p := range placements {
		if p.Field != "" && (len(placements) > 1 || p != Placement{Field: p.Field}) {
			return refuse(InvalidOption, "the field %q sets the seal's page, position and size, so give nothing else with it", p.Field)
		}
		if err := p.check(); err != nil {
			return err
		}
	}
	return nil
}

func isLength(value *float64) bool { return value == nil || math.Abs(*value) <= maxLength }

func (p Placement) check() error {
	switch {
	case !isLength(p.X) || !isLength(p.Y):
		return refuse(OffPage, "the position is off the page; give x and y in millimetres")
	case p.Width != 0 && (!isLength(&p.Width) || p.Width < minWidth):
		return refuse(InvalidOption, "the width %g is not a size in millimetres of at least %d", p.Width, minWidth)
	case p.Page != 0 && p.Pages != "":
		return refuse(InvalidOption, "give either page or pages")
	case p.Keyword != nil && (p.Edge != nil || p.X != nil || p.Y != nil):
		return refuse(InvalidOption, "a keyword sets the position: move it with an offset, and make an edge seal a placement of its own")
	case p.Edge == nil && (p.X == nil) != (p.Y == nil):
		return refuse(InvalidOption, "give both x and y")
	case p.X != nil && *p.X < 0 || p.Y != nil && *p.Y < 0:
		return refuse(OffPage, "the position is off the page: x and y count from its top left corner, and cannot be negative")
	}
	_, err := p.spans()
	return cmp.Or(err, p.Keyword.check(), p.checkEdge())
}

func (k *Keyword) check() error {
	switch {
	case k == nil:
		return nil
	case fold(k.Text) == "" || len(k.Text) > maxTextLength:
		return refuse(InvalidOption, "a keyword needs text, of at most %d bytes", maxTextLength)
	case k.All && k.Match != 0:
		return refuse(InvalidOption, "ask for either one match of a keyword or all")
	case !isLength(&k.OffsetX) || !isLength(&k.OffsetY):
		return refuse(OffPage, "the offset is off the page; give it in millimetres")
	}
	return nil
}

func (p Placement) checkEdge() error {
	switch e := p.Edge; {
	case e == nil:
		return nil
	case !slices.Contains([]string{"", "right", "left", "top", "bottom"}, e.Side):
		return refuse(InvalidOption, "the side %q is not right, left, top or bottom", e.Side)
	case e.Every < 0 || e.Every == 1 || p.Page != 0:
		return refuse(InvalidOption, "an edge seal spans at least 2 pages")
	case e.horizontal() && p.Y != nil || !e.horizontal() && p.X != nil:
		return refuse(InvalidOption, "an edge seal takes only y on the right or left, and only x on the top or bottom")
	}
	return nil
}

func (e *Edge) horizontal() bool { return e.Side == "top" || e.Side == "bottom" }

// span is a range of pages. Negative numbers count from the end.
type span struct{ first, last int }

var rangeSpellings = strings.NewReplacer("、", ",", "–", "-", "—", "-", "~", "-")

func (p Placement) spans() ([]span, error) {
	text := strings.TrimSpace(strings.ToLower(rangeSpellings.Replace(norm.NFKC.String(p.Pages))))
	switch {
	case p.Page != 0:
		return []span{{p.Page, p.Page}}, nil
	case text == "all" || p.Pages == "" && (p.Keyword != nil || p.Edge != nil):
		return []span{{1, -1}}, nil
	case p.Pages == "":
		return []span{{1, 1}}, nil
	}
	number := func(text string) int {
		if text = strings.TrimSpace(text); text == "last" {
			return -1
		}
		value, _ := strconv.ParseInt(text, 10, 32) // Zero is no page.
		return max(0, int(value))
	}
	var spans []span
	for part := range strings.SplitSeq(text, ",") {
		from, to, isRange := strings.Cut(part, "-")
		s := span{number(from), number(from)}
		if isRange {
			s.last = number(cmp.Or(strings.TrimSpace(to), "last"))
		}
		if s.first == 0 || s.last == 0 || s.last > 0 && (s.first > s.last || s.first < 0) || len(spans) == maxPlacements {
			return nil, refuse(InvalidOption, `the pages %.100q are not "all" or a list such as "1-3,7,10-last"`, p.Pages)
		}
		spans = append(spans, s)
	}
	return spans, nil
}

// pageNumbers returns the placement's pages in a document of count pages, ascending.
func (p Placement) pageNumbers(count int) ([]int, error) {
	spans, err := p.spans()
	if err != nil {
		return nil, err
	}
	for i := range spans {
		for _, number := range []*int{&spans[i].first, &spans[i].last} {
			if *number > count || *number < -count {
				return nil, refuse(NoSuchPage, "there is no page %d: the last page is %d", *number, count)
			} else if *number < 0 {
				*number += count + 1
			}
		}
	}
	slices.SortFunc(spans, func(a, b span) int { return a.first - b.first })
	var numbers []int
	next := 1
	for _, s := range spans {
		for next = max(next, s.first); next <= s.last; next++ {
			numbers = append(numbers, next)
		}
	}
	return numbers, nil
}
