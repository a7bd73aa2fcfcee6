package pades_test

import (
	"bytes"
	"fmt"
	"image"
	"image/color"
	"image/draw"
	"image/png"
	"math"
	"strings"
	"testing"

	"github.com/orbit-tasks/orbit/pades"
	"github.com/orbit-tasks/orbit/pades/sample"
)

func TestOneSealOnARangeOfPages(t *testing.T) {
	t.Parallel()
	doc := seal(t, sample.Contract(5), must(pades.NewDemoIdentity()), placed(pades.Placement{}))
	doc = seal(t, doc, flagged(), placed(pades.Placement{Pages: "４ - last，1, 4", X: new(60.0), Y: new(150.0), Width: 30}))
	wantValid(t, seal(t, doc, flagged(), pades.Options{}), "", 3)
	for _, page := range []int{1, 4, 5} {
		render(t, doc, "", page).wantFlag(t, 60, 150, 30)
	}
	if got := render(t, doc, "", 2).extent(magenta); got != (box{}) {
		t.Errorf("page 2 has a seal at %v", got)
	}
}

var stripeColours = []color.NRGBA{magenta, cyan, {R: 255, G: 255, A: 255}, {G: 255, A: 255}}

// striped is a square of four stripes, inside a blank margin of half its width.
func striped(across bool, paper color.Color) *pades.Identity {
	picture := image.NewNRGBA(image.Rect(0, 0, 320, 320))
	draw.Draw(picture, picture.Rect, image.NewUniform(paper), image.Point{}, draw.Src)
	for i, ink := range stripeColours {
		stripe := image.Rect(80+40*i, 80, 120+40*i, 240)
		if across {
			stripe = image.Rect(80, 80+40*i, 240, 120+40*i)
		}
		draw.Draw(picture, stripe, image.NewUniform(ink), image.Point{}, draw.Src)
	}
	return withImage(imageOf(picture))
}

func TestEdgeSlicesJoinAndEveryPageGetsInk(t *testing.T) {
	t.Parallel()
	turned := sample.Contract(8)
	turned = revise(turned, objects{7: strings.Replace(latest(turned, 7), "/MediaBox [0 0 595.28 841.89]", "/Rotate 90 /MediaBox [0 0 841.89 595.28]", 1)})
	for side, want := range map[string]box{
		"right": {200, 80, 210, 120}, "left": {0, 80, 10, 120}, "top": {80, 0, 120, 10}, "bottom": {80, 287, 120, 297},
	} {
		t.Run(side, func(t *testing.T) {
			t.Parallel()
			placement, identity := pades.Placement{Edge: &pades.Edge{Side: side, Every: 4}, Width: 80, Y: new(100.0)}, striped(false, color.Transparent)
			if side == "top" || side == "bottom" {
				placement.X, placement.Y, identity = placement.Y, nil, striped(true, color.White)
			}
			doc := seal(t, turned, identity, placed(placement))
			for _, page := range []int{1, 2, 3, 4, 5, 8} {
				stripe := (page - 1) % 4
				if side == "left" || side == "top" {
					stripe = 3 - stripe
				}
				if got := render(t, doc, "", page).extent(stripeColours[stripe]); !got.near(want, 1) {
					t.Errorf("page %d has its slice at %.1f, want %.1f", page, got, want)
				}
			}
		})
	}
}

func TestAMainSealAndAnEdgeSealAreOneSignature(t *testing.T) {
	t.Parallel()
	both := placed(at(-1, 60, 200, 40), pades.Placement{Edge: &pades.Edge{}})
	doc := seal(t, seal(t, sample.Contract(25), flagged(), placed(at(1, 50, 50, 20))), flagged(), both)
	wantValid(t, seal(t, doc, flagged(), both), "", 3)
}

func TestImpossibleEdgeSealsAreRefused(t *testing.T) {
	refused(t, sample.Contract(1), placed(pades.Placement{Edge: &pades.Edge{}}), pades.InvalidOption)
	refused(t, sample.Contract(100), placed(pades.Placement{Edge: &pades.Edge{Every: 100}}), pades.InvalidOption)
	refused(t, sample.Contract(2), placed(pades.Placement{Edge: &pades.Edge{}, Y: new(295.0)}), pades.OffPage)
	gapped := flagPicture()
	draw.Draw(gapped, image.Rect(40, 0, 90, 64), image.Transparent, image.Point{}, draw.Src)
	_, err := trySeal(t, sample.Contract(8), withImage(imageOf(gapped)), placed(pades.Placement{Edge: &pades.Edge{}}))
	wantRefusal(t, err, pades.InvalidImage)
}

// chinese draws the glyphs of "ABCDEF", which stand for 甲方（盖章）, in separate runs. The lower line is
// drawn first.
func chinese(page string) []byte { return chineseThrough("1 0 0 1 0 0", page) }

func chineseThrough(matrix, page string) []byte {
	var toUnicode strings.Builder
	for i, character := range []rune("甲方（盖章）") {
		fmt.Fprintf(&toUnicode, "<%02X> <%04X>\n", 'A'+i, character)
	}
	line := func(y int) string {
		return fmt.Sprintf("BT /F 20 Tf 252 %d Td (AB) Tj ET BT /F 20 Tf 276 %[1]d Td [(C) -1 (D)] TJ (EF) Tj ET\n", y)
	}
	return build(onePage("", page, objects{
		4: stream(matrix + " cm\n" + line(282) + line(570)),
		5: "<< /Type /Font /Subtype /Type1 /BaseFont /Courier /ToUnicode 6 0 R >>",
		6: stream("begincmap 1 begincodespacerange <00> <FF> endcodespacerange 6 beginbfchar\n" + toUnicode.String() + "endbfchar endcmap"),
	}))
}

func TestKeywords(t *testing.T) {
	t.Parallel()
	by := func(keyword pades.Keyword) pades.Options {
		return placed(pades.Placement{Keyword: &keyword, Width: 20})
	}
	// The lines are centred on x=288, and on y=288 and y=576 points.
	for name, c := range map[string]struct {
		page    string
		keyword pades.Keyword
		x, y    float64
	}{
		"first":       {"", pades.Keyword{Text: "甲方（盖章）"}, 101.6, 93.8},
		"half width":  {"", pades.Keyword{Text: "甲方 (盖章)", Match: 2}, 101.6, 195.4},
		"last":        {"", pades.Keyword{Text: "甲方(盖章)", Match: -1, OffsetX: 30, OffsetY: -5}, 131.6, 190.4},
		"rotated":     {"/Rotate 90", pades.Keyword{Text: "甲方（盖章）", OffsetY: 10}, 101.6, 111.6},
		"upside down": {"/Rotate 180", pades.Keyword{Text: "甲方（盖章）"}, 108.3, 101.6},
		"cropped":     {"/CropBox [72 0 595 432]", pades.Keyword{Text: "甲方（盖章）"}, 76.2, 50.8},
	} {
		t.Run(name, func(t *testing.T) {
			render(t, seal(t, chinese(c.page), flagged(), by(c.keyword)), "", 1).wantFlag(t, c.x, c.y, 20)
		})
	}
	// Landscape scans and drawings turn their text, and then the page back.
	for rotate, matrix := range map[string]string{"90": "0 1 -1 0 842 0", "180": "-1 0 0 -1 842 842", "270": "0 -1 1 0 0 842"} {
		doc := chineseThrough(matrix, "/MediaBox [0 0 842 842] /Rotate "+rotate)
		render(t, seal(t, doc, flagged(), by(pades.Keyword{Text: "甲方（盖章）"})), "", 1).wantFlag(t, 101.6, 93.8, 20)
	}
	all := render(t, seal(t, chinese(""), flagged(), by(pades.Keyword{Text: "甲方（盖章）", All: true})), "", 1)
	if got := all.extent(magenta); !got.near(box{91.6, 88.8, 111.6, 200.4}, 1) {
		t.Errorf("the seals cover %.1f", got)
	}
	contract := seal(t, sample.Contract(3), flagged(), by(pades.Keyword{Text: "binds nobody", Match: -2}))
	if render(t, contract, "", 2).extent(magenta) == (box{}) {
		t.Error("the last match but one is not on page 2")
	}
	for mention, refusal := range map[string]pades.Refusal{
		"searched have text": refused(t, chinese(""), by(pades.Keyword{Text: "乙方"}), pades.KeywordNotFound),
		"matches is 2":       refused(t, chinese(""), by(pades.Keyword{Text: "甲方", Match: 3}), pades.KeywordNotFound),
		"no text":            refused(t, build(onePage("", "", objects{4: stream("")})), by(pades.Keyword{Text: "甲方"}), pades.KeywordNotFound),
	} {
		if !strings.Contains(refusal.Detail, mention) {
			t.Errorf("%v does not say %q", refusal, mention)
		}
	}
}

func TestPreviewsShowSeals(t *testing.T) {
	t.Parallel()
	doc := converted(t, build(onePage("", "/Rotate 90 /UserUnit 2", nil)), "--encrypt", "user", "owner", "256", "--")
	doc = seal(t, doc, flagged(), pades.Options{Placements: []pades.Placement{at(1, 200, 100, 80)}, Password: "user"})
	preview := func(options pades.RenderOptions) ([]byte, error) {
		return pades.RenderPage(t.Context(), bytes.NewReader(doc), int64(len(doc)), options)
	}
	drawn := must(png.Decode(bytes.NewReader(must(preview(pades.RenderOptions{Width: 600, Password: "user"})))))
	if size := drawn.Bounds().Size(); size.X != 600 || math.Abs(float64(size.Y)-424) > 1 {
		t.Errorf("the preview is %v", size)
	}
	picture{drawn, 600 / 594.1}.wantFlag(t, 200, 100, 80)
	_, err := preview(pades.RenderOptions{Page: 2, Password: "user"})
	wantRefusal(t, err, pades.NoSuchPage)
}
