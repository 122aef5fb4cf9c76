"""RLID3 trees and their ensemble."""
