package pades

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/orbit-tasks/orbit/pades/internal/pdf"
)

// mark is one appearance of a seal.
type mark struct {
	page sheet
	// box is the part of the page that it takes, and picture is where the whole image would lie.
	box, picture area
}

// layOut turns placements into marks.
func (f *file) layOut(ctx context.Context, placements []Placement, image *Image) (marks []mark, err error) {
	for _, p := range placements {
		width := cmp.Or(p.Width, DefaultWidth)
		size := area{width: width, height: width * image.aspect()}
		var added []mark
		if p.Keyword != nil {
			added, err = f.marksByKeyword(ctx, p, size)
		} else if added, err = f.blankMarks(p); err == nil && p.Edge != nil {
			err = sliceAcross(added, p, size, image)
		} else {
			for i := range added {
				added[i].box = f.position(added[i].page, p, size)
				added[i].picture = added[i].box
			}
		}
		if err != nil {
			return nil, err
		}
		if marks = append(marks, added...); len(marks) > maxMarks {
			return nil, refuse(InvalidOption, "one seal can appear at most %d times; choose fewer pages", maxMarks)
		}
	}
	for _, m := range marks {
		if err := m.checkOnPage(); err != nil {
			return nil, err
		}
	}
	return marks, nil
}

// blankMarks returns a mark with no position for each of a placement's pages.
func (f *file) blankMarks(p Placement) ([]mark, error) {
	numbers, err := p.pageNumbers(f.PageCount())
	if err != nil {
		return nil, err
	}
	sheets, err := f.sheets(numbers)
	marks := make([]mark, len(sheets))
	for i, page := range sheets {
		marks[i].page = page
	}
	return marks, err
}

// sheets returns the pages with some ascending numbers.
func (f *file) sheets(numbers []int) ([]sheet, error) {
	var sheets []sheet
	for page := range f.PagesFrom(numbers[0]) {
		if page.Number != numbers[len(sheets)] {
			continue
		}
		if page.Ref.Num == 0 {
			return nil, fmt.Errorf("%w: page %d is not an object of its own", pdf.ErrDamaged, page.Number)
		}
		if sheets = append(sheets, sheet{page}); len(sheets) == len(numbers) {
			return sheets, nil
		}
	}
	return nil, fmt.Errorf("%w: page %d is missing", pdf.ErrDamaged, numbers[len(sheets)])
}

func (f *file) position(page sheet, p Placement, size area) area {
	if p.X != nil {
		return centredAt(*p.X, *p.Y, size.width, size.height)
	}
	bounds := page.bounds()
	if p.Width == 0 {
		shrink := min(1, 0.8*bounds.width/size.width, 0.8*bounds.height/size.height)
		size.width, size.height = size.width*shrink, size.height*shrink
	}
	var taken []area
	for _, annotation := range f.Array(page.Dict["Annots"]) {
		if dict := f.Dict(annotation); f.Name(dict["Subtype"]) == "Widget" {
			taken = append(taken, page.toArea(f.Rect(dict["Rect"])))
		}
	}
	const gap, maxTries = 2, 500
	margin := max(0, min(15, (bounds.width-size.width)/2, (bounds.height-size.height)/2))
	corner := area{bounds.width - margin - size.width, bounds.height - margin - size.height, size.width, size.height}
	for box, tries := corner, 0; box.top >= 0 && tries < maxTries; tries++ {
		if !slices.ContainsFunc(taken, box.overlaps) {
			return box
		}
		if box.left -= size.width + gap; box.left < 0 {
			box.left, box.top = corner.left, box.top-size.height-gap
		}
	}
	return corner
}

func (m mark) checkOnPage() error {
	const tolerance = 0.5 // Paper sizes are rounded to whole points.
	page, box := m.page.bounds(), m.box
	if box.left >= -tolerance && box.top >= -tolerance && box.right() <= page.width+tolerance && box.bottom() <= page.height+tolerance {
		return nil
	}
	x, y := box.centre()
	return refuse(OffPage, "a seal of %.1f by %.1f mm centred at x=%.1f, y=%.1f would be off the page: page %d is %.1f by %.1f mm; move the seal or make it smaller",
		box.width, box.height, x, y, m.page.Number, page.width, page.height)
}
