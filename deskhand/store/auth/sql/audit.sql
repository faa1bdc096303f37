-- name: record
insert into audit (tenant, who, what, about, detail) values (%s, %s, %s, %s, %s);
