import hearthflow as hf
from hearthflow import operators as op

USES = {
    "leave_out": op.LeaveOut(start="2024-01-01T08:00", until="2024-01-01T20:00"),
    "river": op.River(
        model=["preprocessing.StandardScaler", "linear_model.LogisticRegression"], target="light.hall", chance_of=1
    ),
    "stuck": op.Stuck(warm_up="10m", at_least="1m", factor=1, mask=True),
    "switching": hf.Pipeline(hf.Branch(hf.Pipeline(), op.Occupancy()), op.Switching(off_only="*", hands_off="1m")),
}
