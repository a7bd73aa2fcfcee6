package pades

import "github.com/orbit-tasks/orbit/pades/internal/pdf"

const millimetresPerPoint = 25.4 / 72

// area is a rectangle in millimetres from the top left of a page as displayed.
type area struct{ left, top, width, height float64 }

func centredAt(x, y, width, height float64) area {
	return area{x - width/2, y - height/2, width, height}
}

func (a area) right() float64  { return a.left + a.width }
func (a area) bottom() float64 { return a.top + a.height }

func (a area) centre() (x, y float64) { return a.left + a.width/2, a.top + a.height/2 }

func (a area) overlaps(b area) bool {
	return a.left < b.right() && b.left < a.right() && a.top < b.bottom() && b.top < a.bottom()
}

func (a area) transposed() area { return area{a.top, a.left, a.height, a.width} }

// sheet is a page as displayed: cropped, rotated and at its physical size.
type sheet struct{ pdf.Page }

func (s sheet) scale() float64 { return s.Unit * millimetresPerPoint }

func (s sheet) bounds() area { return s.toArea(s.Box) }

// toArea converts from the page's own coordinates.
func (s sheet) toArea(r pdf.Rect) area {
	var a area
	switch s.Rotate {
	case 0:
		a = area{r.Left - s.Box.Left, s.Box.Top - r.Top, r.Width(), r.Height()}
	case 90:
		a = area{r.Bottom - s.Box.Bottom, r.Left - s.Box.Left, r.Height(), r.Width()}
	case 180:
		a = area{s.Box.Right - r.Right, r.Bottom - s.Box.Bottom, r.Width(), r.Height()}
	case 270:
		a = area{s.Box.Top - r.Top, s.Box.Right - r.Right, r.Height(), r.Width()}
	}
	return area{a.left * s.scale(), a.top * s.scale(), a.width * s.scale(), a.height * s.scale()}
}

// toRect converts to the page's own coordinates.
func (s sheet) toRect(a area) pdf.Rect {
	point := func(x, y float64) (float64, float64) {
		x, y = x/s.scale(), y/s.scale()
		switch s.Rotate {
		case 90:
			return s.Box.Left + y, s.Box.Bottom + x
		case 180:
			return s.Box.Right - x, s.Box.Bottom + y
		case 270:
			return s.Box.Right - y, s.Box.Top - x
		}
		return s.Box.Left + x, s.Box.Top - y
	}
	x1, y1 := point(a.left, a.top)
	x2, y2 := point(a.right(), a.bottom())
	return pdf.Spanning(x1, y1, x2, y2)
}
