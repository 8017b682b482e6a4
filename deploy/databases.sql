-- Run once, when PostgreSQL's volume is new. The store's database, `discharge`, is made before this.
CREATE DATABASE prefect;
