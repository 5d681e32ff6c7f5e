package managedfields

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/structured-merge-diff/v7/fieldpath"

	"github.com/snapback-chaos/snapback/internal/kube"
)

var (
	ownerReferences = fieldpath.NewSet(fieldpath.MakePathOrDie("metadata", "ownerReferences"))
	// nameLabel is added to a namespace as it is created, and so belongs to its creator.
	nameLabel = fieldpath.MakePathOrDie("metadata", "labels", corev1.LabelMetadataName)
)

func (e Entry) hasUnder(prefix *fieldpath.Set) bool {
	return e.Fields.RecursiveDifference(prefix).Size() < e.Fields.Size()
}

func managersWhere(object metav1.Object, match func(Entry) bool) (managers []string) {
	for _, entry := range Decode(object.GetManagedFields()) {
		if match(entry) && !slices.Contains(managers, entry.Manager) {
			managers = append(managers, entry.Manager)
		}
	}
	return managers
}

// StatusWriters lists the managers that have written an object's status.
func StatusWriters(object metav1.Object) []string {
	return managersWhere(object, func(e Entry) bool { return e.hasUnder(status) })
}

// Controllers lists the managers that an object shows to be controllers: they write its status, or gave it an owner. A
// script or a console does neither.
func Controllers(object metav1.Object) []string {
	return managersWhere(object, func(e Entry) bool { return e.hasUnder(status) || e.hasUnder(ownerReferences) })
}

// Makers lists who made an object, as opposed to adding to it later: those who gave it its owners or, if it has none,
// whoever set most of its content and, between equals, most of its metadata.
func Makers(t kube.Type, object metav1.Object) (makers []string) {
	if makers = managersWhere(object, func(e Entry) bool {
		return e.hasUnder(ownerReferences) || t.Is(kube.Namespace) && e.Fields.Has(nameLabel)
	}); len(makers) > 0 {
		return makers
	}
	entries, best := Decode(object.GetManagedFields()), []int{0, 0}
	for _, entry := range entries {
		theirs := WithoutStatus(union(entries, func(e Entry) bool { return e.Manager == entry.Manager }))
		score := []int{theirs.RecursiveDifference(metadata).Size(), theirs.Size()}
		if t.Is(kube.ServiceAccount) {
			// Its only content is lists of Secrets, to which other controllers add.
			score = []int{0, score[1] - score[0]}
		}
		switch order := slices.Compare(score, best); {
		case order > 0:
			makers, best = []string{entry.Manager}, score
		case order == 0 && score[1] > 0 && !slices.Contains(makers, entry.Manager):
			makers = append(makers, entry.Manager)
		}
	}
	return makers
}
