package pades

import "slices"

// Widths of a slice, in millimetres.
const (
	comfortableSlice = 2
	thinnestSlice    = 0.5
)

// sliceAcross gives each mark its slice of an edge seal. Only the inked part of the image is
// sliced, since a blank margin would leave the outer pages with nothing.
func sliceAcross(marks []mark, p Placement, size area, image *Image) error {
	if len(marks) < 2 {
		return refuse(InvalidOption, "an edge seal spans at least 2 pages, and here there is only one")
	}
	// Work as if on the right or left, and turn the result for the top or bottom.
	turn, along := func(a area) area { return a }, p.Y
	inked := image.inkedColumns
	if p.Edge.horizontal() {
		turn, along, inked = area.transposed, p.X, image.inkedRows
	}
	size = turn(size)
	first, last := slices.Index(inked, true), len(inked)
	for !inked[last-1] {
		last--
	}
	perPixel := size.width / float64(len(inked))
	inkWidth := float64(last-first) * perPixel
	if along == nil {
		along = new(turn(marks[0].page.bounds()).height / 2)
		for _, m := range marks {
			*along = min(*along, turn(m.page.bounds()).height/2)
		}
	}
	near := p.Edge.Side == "left" || p.Edge.Side == "top"
	for _, group := range edgeGroups(marks, p.Edge.Every, inkWidth) {
		width := inkWidth / float64(len(group))
		if width < thinnestSlice {
			return refuse(InvalidOption, "slices across %d pages would be thinner than %g mm; repeat the seal every %d pages or fewer, or widen it",
				len(group), thinnestSlice, int(inkWidth/thinnestSlice))
		}
		for i := range group {
			// The first page lies on top, so it shows the slice farthest from the edge.
			box, slice := area{turn(group[i].page.bounds()).width - width, *along - size.height/2, width, size.height}, i
			if near {
				box.left, slice = 0, len(group)-1-i
			}
			from, to := (last-first)*slice/len(group), ((last-first)*(slice+1)+len(group)-1)/len(group)
			if !slices.Contains(inked[first+from:first+to], true) {
				return refuse(InvalidImage, "page %d would get a blank slice, as the image has a gap; use one with a border, or repeat the seal more often", group[i].page.Number)
			}
			picture := area{box.left - float64(first)*perPixel - float64(slice)*width, box.top, size.width, size.height}
			group[i].box, group[i].picture = turn(box), turn(picture)
		}
	}
	return nil
}

// edgeGroups splits marks into the runs that each show one whole seal.
func edgeGroups(marks []mark, every int, inkWidth float64) (groups [][]mark) {
	if every > 0 {
		return slices.Collect(slices.Chunk(marks, min(every, len(marks))))
	}
	most := max(3, int(inkWidth/comfortableSlice))
	count := (len(marks) + most - 1) / most
	for i := range count {
		groups = append(groups, marks[len(marks)*i/count:len(marks)*(i+1)/count])
	}
	return groups
}
