package policy

// checkSelfNamespace: a fault may not land where its own rollback record is kept.
func checkSelfNamespace(s Submission) Violations {
	if s.Spec.Fault.Target.Home() != s.Namespace {
		return nil
	}
	return SelfNamespace.refuse(homeField(s), "namespace %q is the experiment's own, which holds its rollback record; target another", s.Namespace)
}
