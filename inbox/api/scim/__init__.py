"""SCIM 2.0, by which an identity provider adds and removes people and teams."""
