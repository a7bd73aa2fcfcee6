package pades

import (
	"cmp"
	"slices"
	"unicode/utf8"
)

// Level is a PAdES baseline level. Each includes the ones before it.
type Level string

const (
	// LevelB is a signature.
	LevelB Level = "B-B"
	// LevelT adds a timestamp on the signature.
	LevelT Level = "B-T"
	// LevelLT adds the certificates, OCSP responses and CRLs needed to validate it later.
	LevelLT Level = "B-LT"
	// LevelLTA adds a timestamp on the whole document.
	LevelLTA Level = "B-LTA"
)

var levels = []Level{LevelB, LevelT, LevelLT, LevelLTA}

func (l Level) includes(other Level) bool {
	return slices.Index(levels, l) >= slices.Index(levels, other)
}

// Certification is what a certifying signature still allows. Empty means not certified.
type Certification string

// The certifications, from the strictest. Form filling includes signing existing fields.
const (
	AllowNoChanges   Certification = "no-changes"
	AllowFormFilling Certification = "form-filling"
	AllowAnnotations Certification = "annotations"
)

// certifications is indexed by the number that PDF gives each.
var certifications = []Certification{"", AllowNoChanges, AllowFormFilling, AllowAnnotations}

// Options says how to seal. The zero value makes an invisible B-B signature.
type Options struct {
	// Placements are the marks of this one signature. With none it is invisible.
	Placements []Placement
	// Password is the user's or the owner's password of an encrypted file.
	Password string
	// Certify makes this a certifying signature, which only the first can be.
	Certify Certification
	// Reason, Location and Contact are shown by viewers with the signature.
	Reason, Location, Contact string
	// Level is by default LevelT if Authorities has a TimestampURL, and else LevelB. All but LevelB need one.
	Level       Level
	Authorities Authorities
}

func (o Options) level() Level {
	if o.Authorities.TimestampURL != "" {
		return cmp.Or(o.Level, LevelT)
	}
	return cmp.Or(o.Level, LevelB)
}

const maxTextLength = 1000

// Check refuses options that would be wrong for any file.
func (o Options) Check() error {
	level := o.level()
	switch {
	case !slices.Contains(levels, level):
		return refuse(InvalidOption, "the level %q is not one of %s", o.Level, levels)
	case level.includes(LevelT) && o.Authorities.TimestampURL == "":
		return refuse(InvalidOption, "level %s needs a timestamp server, and none is configured", level)
	case !slices.Contains(certifications, o.Certify):
		return refuse(InvalidOption, "the certification %q is not one of %s", o.Certify, certifications[1:])
	}
	for _, text := range []string{o.Reason, o.Location, o.Contact} {
		if !utf8.ValidString(text) || utf8.RuneCountInString(text) > maxTextLength {
			return refuse(InvalidOption, "a reason, location or contact must be UTF-8 text of at most %d characters", maxTextLength)
		}
	}
	return cmp.Or(o.Authorities.check(), checkPlacements(o.Placements))
}
