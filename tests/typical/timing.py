from hearthflow import operators as op

USES = {
    "river": op.River(
        model=["preprocessing.StandardScaler", "linear_model.LogisticRegression"], target="light.hall", chance_of=1
    ),
    "stuck": op.Stuck(warm_up="10m", at_least="1m", factor=1, mask=True),
}
