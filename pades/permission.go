package pades

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/orbit-tasks/orbit/pades/internal/cms"
	"github.com/orbit-tasks/orbit/pades/internal/pdf"
)

// restrictions is what a signature forbids after it.
type restrictions struct {
	certified Certification
	// limit is a certification, or what a field's lock sets in the same terms.
	limit Certification
	locks []fieldLock
}

// fieldLock freezes the fields named or, if inverted, all others.
type fieldLock struct {
	names    []string
	inverted bool
}

func (r restrictions) locksField(name string) bool {
	return slices.ContainsFunc(r.locks, func(lock fieldLock) bool {
		return lock.inverted != slices.ContainsFunc(lock.names, func(locked string) bool {
			return name == locked || strings.HasPrefix(name, locked+".")
		})
	})
}

func (f *file) restrictions(s *signature) (r restrictions) {
	var limits []int64
	readLock := func(dict pdf.Dict) {
		if dict == nil {
			return
		}
		lock := fieldLock{inverted: f.Name(dict["Action"]) != "Include"}
		for _, name := range f.Array(dict["Fields"]) {
			if f.Name(dict["Action"]) != "All" {
				lock.names = append(lock.names, f.Text(name))
			}
		}
		if r.locks = append(r.locks, lock); dict["P"] != nil {
			limits = append(limits, f.Int(dict["P"]))
		}
	}
	readLock(f.Dict(s.field.Dict["Lock"]))
	// The signature's own entries count, as a later revision can remove the catalog's.
	for _, reference := range f.Array(s.dict["Reference"]) {
		parameters := f.Dict(f.Dict(reference)["TransformParams"])
		switch f.Name(f.Dict(reference)["TransformMethod"]) {
		case "FieldMDP":
			readLock(parameters)
		case "DocMDP":
			level := f.Int(parameters["P"])
			if level < 1 || level > 3 {
				level = 2
			}
			r.certified, limits = certifications[level], append(limits, level)
		}
	}
	if len(limits) > 0 {
		r.limit = certifications[max(1, min(slices.Min(limits), 3))]
	}
	return r
}

// violation says how the changes after a signature go beyond what it allows.
func (f *file) violation(s *signature) error {
	r := f.restrictions(s)
	allowed := map[Certification]Change{"": Annotated, AllowAnnotations: Annotated, AllowFormFilling: FormFilled, AllowNoChanges: Timestamped}[r.limit]
	if s.later.most.exceeds(allowed) {
		return fmt.Errorf("the document was changed after it: %s", s.later.example)
	}
	if i := slices.IndexFunc(s.later.fields, r.locksField); i >= 0 {
		return fmt.Errorf("it locks the field %q, which was changed after it", s.later.fields[i])
	}
	return nil
}

// checkSignatures refuses a file with a broken signature. One whose algorithm cannot be checked
// here passes, since appending cannot harm it.
func (f *file) checkSignatures() error {
	for _, s := range f.signatures {
		fault := s.fault
		if fault == nil || errors.Is(fault, cms.ErrUncheckable) {
			fault = f.violation(s)
		}
		if fault != nil {
			return refuse(BrokenSignature, "the earlier signature %q is broken: %v; get an intact copy", s.field.Name, fault)
		}
	}
	return nil
}

// checkRestrictions refuses a seal that an earlier signature forbids.
func (f *file) checkRestrictions(field string, isNew bool) error {
	for _, s := range f.signatures {
		switch r := f.restrictions(s); {
		case r.certified == AllowNoChanges:
			return refuse(CertifiedNoChanges, "the file is certified against any change, by the signature %q; ask its author for a copy that allows signing", s.field.Name)
		case r.limit == AllowNoChanges:
			return refuse(Locked, "the signature %q locked the file; it has to be signed last", s.field.Name)
		case r.limit != "" && isNew:
			return refuse(CertifiedNeedsField, "the file is certified, so it takes a seal only in an existing empty field").offering(f.emptyFieldNames())
		case r.locksField(field):
			unlocked := slices.DeleteFunc(f.emptyFieldNames(), r.locksField)
			refusal := refuse(Locked, "the signature %q locked the file's fields against this seal", s.field.Name)
			if len(unlocked) > 0 {
				return refusal.offering(unlocked)
			}
			return refusal
		}
	}
	return nil
}

// checkPermissions refuses what an encrypted file's owner has forbidden.
func (f *file) checkPermissions(isNew bool) error {
	switch {
	case !f.MayFillFields():
		return refuse(PermissionsForbid, "the file's permissions forbid signing; give its owner's password")
	case isNew && !f.MayAddFields():
		return refuse(PermissionsForbid, "the file's permissions forbid new signature fields; give its owner's password or use an existing field").offering(f.emptyFieldNames())
	}
	return nil
}

// references returns what a new signature must declare: its certification, and its field's lock.
func (f *file) references(certify Certification, lock pdf.Dict) (references pdf.Array) {
	add := func(method pdf.Name, parameters pdf.Dict) {
		parameters["Type"], parameters["V"] = pdf.Name("TransformParams"), pdf.Name("1.2")
		references = append(references, pdf.Dict{"Type": pdf.Name("SigRef"), "TransformMethod": method, "TransformParams": parameters, "Data": f.root()})
	}
	if certify != "" {
		add("DocMDP", pdf.Dict{"P": pdf.Int(slices.Index(certifications, certify))})
	}
	if lock != nil {
		add("FieldMDP", lock.Clone())
	}
	return references
}
