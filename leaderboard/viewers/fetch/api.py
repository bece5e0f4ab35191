"""Defines how the API shows what an attempt's calls returned."""

from rest_framework import serializers


class DeliveredSerializer(serializers.Serializer):
    name = serializers.CharField()
    signature = serializers.CharField(help_text="The media type that its bytes show, if it is one that is scored.")
    claimed_type = serializers.CharField()
    size_bytes = serializers.IntegerField()
    sha256 = serializers.CharField()


class CallSerializer(serializers.Serializer):
    """Its text, metadata and files are empty where the suite hides them."""

    ok = serializers.BooleanField()
    error = serializers.CharField()
    status_code = serializers.IntegerField(allow_null=True)
    final_url = serializers.CharField()
    title = serializers.CharField()
    text = serializers.CharField()
    metadata = serializers.DictField()
    files = DeliveredSerializer(many=True)
    duration_s = serializers.FloatField(allow_null=True)


class RetrievalSerializer(serializers.Serializer):
    provider = serializers.CharField(source="origin.provider")
    provider_version = serializers.CharField(source="origin.provider_version")
    policy = serializers.DictField(source="origin.policy")
    suite_hash = serializers.CharField(source="origin.suite_hash")
    calls = CallSerializer(many=True, help_text="The last is the one that is scored.")
    before = CallSerializer(allow_null=True, help_text="A check that the page met its reference.")
    after = CallSerializer(allow_null=True)
