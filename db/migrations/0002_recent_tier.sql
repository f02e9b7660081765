-- No table changes. An older Loadline would leave blocks of the recent tier out of date, so it must refuse this database.
comment on table rollups is 'Packed blocks of measures, in tiers';
