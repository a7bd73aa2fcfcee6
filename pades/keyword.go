package pades

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/orbit-tasks/orbit/pades/internal/pdf"
	"github.com/orbit-tasks/orbit/pades/internal/viewer"
)

// fold reduces text to what a keyword must match. It works a character at a time.
func fold(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsSpace(r) || unicode.In(r, unicode.Cc, unicode.Cf) || r == '\uFFFE' {
			return -1
		}
		return r
	}, norm.NFKD.String(text))
}

func (f *file) marksByKeyword(ctx context.Context, p Placement, size area) ([]mark, error) {
	pages, err := f.blankMarks(p)
	if err != nil {
		return nil, err
	}
	k, wanted := p.Keyword, cmp.Or(p.Keyword.Match, 1)
	backward := wanted < 0
	if backward {
		wanted = -wanted
		slices.Reverse(pages)
	}
	var marks []mark
	hasText := false
	err = viewer.With(ctx, f.content, f.length(), f.UsedPassword(), func(doc *viewer.Document) error {
		for _, m := range pages {
			err := doc.WithText(m.page.Page, func(text viewer.Text) error {
				matches, pageHasText, err := findKeyword(text, m.page, fold(k.Text))
				if hasText = hasText || pageHasText; backward {
					slices.Reverse(matches)
				}
				for _, match := range matches {
					x, y := match.centre()
					box := centredAt(x+k.OffsetX, y+k.OffsetY, size.width, size.height)
					marks = append(marks, mark{m.page, box, box})
				}
				return err
			})
			if err != nil || !k.All && len(marks) >= wanted || len(marks) > maxMarks {
				return err
			}
		}
		return nil
	})
	switch {
	case err != nil:
		return nil, err
	case !hasText:
		return nil, refuse(KeywordNotFound, "the keyword %q was not found: the pages searched have no text, as in a scan; give a position instead", k.Text)
	case len(marks) == 0:
		return nil, refuse(KeywordNotFound, "the keyword %q was not found, though the pages searched have text; check its spelling or give a position", k.Text)
	case k.All:
		return marks, nil
	case len(marks) < wanted:
		return nil, refuse(KeywordNotFound, "the keyword %q has no match %d: the number of matches is %d", k.Text, k.Match, len(marks))
	}
	return marks[wanted-1 : wanted], nil
}

// findKeyword returns where a folded keyword shows on a page, from the top, and along a line from
// the left. The order in which a file draws its text is no guide to that.
func findKeyword(text viewer.Text, page sheet, keyword string) (matches []area, hasText bool, err error) {
	plain, err := text.Plain()
	if plain = fold(plain); err != nil || !strings.Contains(plain, keyword) {
		return nil, plain != "", err
	}
	characters, err := text.Characters()
	if err != nil {
		return nil, true, err
	}
	var folded strings.Builder
	var positions []int // Of the character behind each byte of folded.
	for position, character := range characters {
		folded.WriteString(fold(string(character)))
		positions = append(positions, slices.Repeat([]int{position}, folded.Len()-len(positions))...)
	}
	for start := 0; ; start += len(keyword) {
		skipped := strings.Index(folded.String()[start:], keyword)
		if skipped < 0 {
			return inReadingOrder(matches), true, nil
		}
		start += skipped
		box, err := outline(text, slices.Compact(slices.Clone(positions[start:start+len(keyword)])))
		if err != nil {
			return nil, true, err
		}
		if match := page.toArea(box); match.overlaps(page.bounds()) {
			matches = append(matches, match)
		}
	}
}

// outline encloses characters. If they wrap, it encloses those on the first line.
func outline(text viewer.Text, positions []int) (line pdf.Rect, err error) {
	for i, position := range positions {
		box, err := text.Box(position)
		if err != nil {
			return line, err
		}
		if i == 0 {
			line = box
		}
		// Lines may run either way, and punctuation sits a little off them.
		joined := pdf.Spanning(min(line.Left, box.Left), min(line.Bottom, box.Bottom), max(line.Right, box.Right), max(line.Top, box.Top))
		glyph := max(min(line.Width(), line.Height()), box.Width(), box.Height())
		if min(joined.Width(), joined.Height()) > 2*glyph {
			break
		}
		line = joined
	}
	return line, nil
}

func inReadingOrder(matches []area) []area {
	slices.SortStableFunc(matches, func(a, b area) int { return cmp.Compare(a.top, b.top) })
	for start, end := 0, 1; end <= len(matches); end++ {
		if end == len(matches) || matches[end].top > matches[start].top+matches[start].height/2 {
			slices.SortStableFunc(matches[start:end], func(a, b area) int { return cmp.Compare(a.left, b.left) })
			start = end
		}
	}
	return matches
}
